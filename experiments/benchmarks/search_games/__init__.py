"""Searches for simultaneous, continuous and poker games, and statistics shared between nodes."""
