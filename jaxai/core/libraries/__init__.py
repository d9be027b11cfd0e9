"""Networks from Flax and Equinox. Neither is imported here: a user who has a network did that."""
