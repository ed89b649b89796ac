"""The serial client, discovery and flashing."""
