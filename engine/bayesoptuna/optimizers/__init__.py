"""Engines propose points. They know nothing of tables or of the models being tuned."""
