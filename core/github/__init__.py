"""The one HTTP client for GitHub."""
