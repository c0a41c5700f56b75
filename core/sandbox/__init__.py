"""The simulated GitHub and lab behind `demo` and the tests."""
