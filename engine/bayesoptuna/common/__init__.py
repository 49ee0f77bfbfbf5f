"""Errors, notices and formatting."""
