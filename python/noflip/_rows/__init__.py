"""Reads the rows and texts that a caller gives."""
