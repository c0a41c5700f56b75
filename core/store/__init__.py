"""SQLite: a cache that can be deleted at any time, and a journal that is the user's data."""
