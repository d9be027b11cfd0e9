"""Run exported code with its own tools, and compare it with jaxai."""
