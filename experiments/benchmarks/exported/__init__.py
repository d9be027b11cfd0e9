"""Exported code beside the library that a game would otherwise link."""
