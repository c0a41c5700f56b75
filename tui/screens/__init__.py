"""Screens, a folder for each feature."""
