"""CFR+ and exploitability in poker, against OpenSpiel."""
