"""The kind `self_play`."""
