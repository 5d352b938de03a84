"""Face networks: loading one, running it on a portrait, and measuring its impostor scores."""
