"""Fixtures and helpers that tests of every area share."""
