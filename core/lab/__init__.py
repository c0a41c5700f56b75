"""Measurement: jobs, the search that steers them, and the machines they run on."""
