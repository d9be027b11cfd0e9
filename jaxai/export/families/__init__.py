"""Each family of agents, described once in the form that every language prints."""
