"""The .NET recipe: a runtime for each commit, and one microbenchmark run on it."""
