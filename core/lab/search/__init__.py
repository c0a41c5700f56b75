"""The statistics of verification and bisection: pure functions of a problem and its samples."""
