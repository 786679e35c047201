"""Rows as the objects of Nomad's API."""
