"""The dashboard's pages, each with its layout and its callbacks."""
