"""Rules from data, on the Mackey-Glass series."""
