"""The wall: many charts at once, and a key to call each noise or real."""
