"""Reads new rows for a fitted model."""
