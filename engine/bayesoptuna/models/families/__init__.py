"""What a classifier and a regressor of one kind share: the space, the fixed settings and the cost."""
