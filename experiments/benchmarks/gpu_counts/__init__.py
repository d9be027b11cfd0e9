"""Counts of launches and host waits on a GPU, which need none."""
