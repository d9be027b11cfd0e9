"""The kind `coevolution`."""
