"""Calibrates a classifier's probabilities, and turns them into predicted classes."""
