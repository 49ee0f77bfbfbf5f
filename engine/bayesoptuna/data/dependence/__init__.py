"""Finds rows that are not independent: repeats, groups and drift in time."""
