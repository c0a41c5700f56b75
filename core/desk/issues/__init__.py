"""Issues in the store: syncing, fetching, assessing, and the events and rows that follow."""
