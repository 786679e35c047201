"""The server's side of execution: executors' sockets, usage, logs and liveness."""
