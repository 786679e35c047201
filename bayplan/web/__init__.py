"""The web process: its HTTP stack, health checks and metrics."""
