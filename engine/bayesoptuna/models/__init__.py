"""The models, their preprocessing and the metrics."""
