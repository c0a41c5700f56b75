"""Plans a night of measuring, from assessments and jobs. Nothing here does I/O."""
