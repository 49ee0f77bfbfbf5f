"""The Python API: searches of tables and of functions, and comparisons."""
