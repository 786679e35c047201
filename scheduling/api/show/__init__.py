"""Rows and snapshots, made into replies."""
