"""Roles: the seats of a game that one kind of agent takes, and what that agent sees."""
