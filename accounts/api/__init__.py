"""The API for sessions, users, tokens and the audit trail."""
