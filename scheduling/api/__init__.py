"""The REST API under /api/, and the browser's socket."""
