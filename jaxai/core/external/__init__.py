"""Worlds that are not written in JAX. The host steps them, and their agents run as a batch."""
