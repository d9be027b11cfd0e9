"""Learn a module's sets and rules from examples."""
