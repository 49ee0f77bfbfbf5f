"""Faster ways to get the same predictions as scikit-learn's models. Each has a test against the model."""
