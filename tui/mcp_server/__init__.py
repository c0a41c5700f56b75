"""The third front end: the desk's use cases as tools for a coding agent."""
