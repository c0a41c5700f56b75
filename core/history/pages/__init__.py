"""Histories from the lab's pages."""
