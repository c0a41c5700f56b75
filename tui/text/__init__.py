"""What both front ends print."""
