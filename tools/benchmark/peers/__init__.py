"""What Tandem is timed against. `--peer NAME` calls `start` in the module of that name."""
