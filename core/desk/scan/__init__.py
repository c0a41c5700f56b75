"""Drafts from a lab's own result files."""
