"""Co-evolution: populations that are scored against each other."""
