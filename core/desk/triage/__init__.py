"""A person's decisions on an issue and its commits."""
