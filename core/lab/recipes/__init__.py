"""Recipes: how to build and run a commit."""
