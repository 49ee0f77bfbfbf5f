"""Quicker ways to the very predictions that scikit-learn's models make. Each has a test against the model."""
