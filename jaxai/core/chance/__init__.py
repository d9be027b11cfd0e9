"""What a game says of its own chance, checked against what it draws."""
