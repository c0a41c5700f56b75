"""Issue text to a Filing, and back."""
