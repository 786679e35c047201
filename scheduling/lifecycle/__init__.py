"""How jobs and nodes move on: pure functions of state, event and time."""
