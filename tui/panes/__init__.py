"""The tabs of an issue."""
