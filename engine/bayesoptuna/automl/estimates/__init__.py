"""How well the final model does on new rows, and how sure that is."""
