"""A folder that keeps tables, runs and their events, and the process that carries runs out."""
