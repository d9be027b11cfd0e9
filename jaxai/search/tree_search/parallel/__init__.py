"""Several leaves of one tree at a time."""
