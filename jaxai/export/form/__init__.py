"""The one form in which every family describes its logic: a small imperative language."""
