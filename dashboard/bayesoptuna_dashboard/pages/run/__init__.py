"""The Run page and its tabs."""
