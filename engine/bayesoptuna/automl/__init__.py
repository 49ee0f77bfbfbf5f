"""A search on a table: the problem, its cross-validated objective and the final fit."""
