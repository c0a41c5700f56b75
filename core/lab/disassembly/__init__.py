"""Lists the code that .NET's JIT makes for two commits, and compares it."""
