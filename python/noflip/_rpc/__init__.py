"""Reaches the server: credentials, retries and the translation of errors."""
