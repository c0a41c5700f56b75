"""Where a test's series comes from: lab pages, Kusto and result files."""
