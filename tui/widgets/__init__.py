"""Widgets. They draw by the Line API, and make outside text safe as they do."""
