"""A web page that runs an agent's JavaScript export, and shows how it decides."""
