"""What is made from a finished search: evaluations, analyses, exports and predictions."""
