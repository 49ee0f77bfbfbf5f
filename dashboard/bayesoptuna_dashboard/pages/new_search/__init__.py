"""The New search page."""
