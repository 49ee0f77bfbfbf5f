"""From a file to a typed table, and the checks that a table passes before a search."""
