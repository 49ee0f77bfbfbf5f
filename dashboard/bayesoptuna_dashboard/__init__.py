"""The BayesOptuna web dashboard."""
