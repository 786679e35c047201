"""Replays a trace of GPU requests through the engine, to compare algorithms. Pure."""
