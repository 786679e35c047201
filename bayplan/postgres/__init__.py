"""Django's PostgreSQL backend, for a database that may restart, hang or vanish."""
