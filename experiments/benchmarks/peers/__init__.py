"""Other libraries, set up to do the same work as jaxai."""
