"""The cluster map, and the socket that keeps a browser's copy of it current."""
