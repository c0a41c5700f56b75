"""Jobs: preparing, starting, running and looking at them."""
