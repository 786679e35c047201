"""Nomad's HTTP API, as far as its command needs it. It translates, and calls the actions."""
