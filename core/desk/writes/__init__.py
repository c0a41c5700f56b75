"""A plan from staging to GitHub, and back again by undo."""
