"""Jobs: launching, following and profiles."""
