"""An assessment as text, Markdown and JSON. Pure."""
