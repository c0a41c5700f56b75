"""The recipes for asv and pytest-benchmark."""
