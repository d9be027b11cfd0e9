"""Searches beyond turns and named actions, and statistics shared between nodes."""
