"""Runs whose programs are elsewhere: the messages that they exchange with a workspace, and both ends of that."""
