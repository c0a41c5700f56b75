"""Recording two commits with Linux perf or py-spy, and comparing where their time goes."""
