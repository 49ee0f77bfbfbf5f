"""Which pipelines suit a table, learned from how they did on other tables."""
