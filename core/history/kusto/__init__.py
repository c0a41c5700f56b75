"""Histories from Azure Data Explorer."""
