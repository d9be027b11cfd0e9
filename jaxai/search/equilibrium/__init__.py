"""Exploitability, best responses and CFR+, for small zero-sum games for two."""
