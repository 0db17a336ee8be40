"""The methods of the client, grouped as in the reference of the CLI."""
