"""Conclusions from a run's trials: data in, numbers out."""
