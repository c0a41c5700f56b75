"""Recording two commits with Linux perf, and comparing where their time goes."""
