"""Working with Nomad: its API for its tools, and its clusters as executors."""
