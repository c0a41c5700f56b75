"""Machines that are reached through a shell: this one, and others over SSH."""
