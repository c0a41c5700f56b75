"""`init`: from a clone and its results to a first config.toml and a first sample."""
