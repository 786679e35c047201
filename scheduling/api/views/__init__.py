"""Each view validates, calls one action or query, and answers."""
