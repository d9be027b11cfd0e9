"""Search with a network: its speed, and the strength that self-play reaches."""
