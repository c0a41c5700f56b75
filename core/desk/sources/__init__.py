"""Where histories, commits, benchmarks and owners come from."""
