"""What a coding agent may do. It may be obeying a stranger, so each of its arguments is checked."""
