"""The ask and tell loop, whatever its objective."""
