"""The `recourse` command: it parses, calls and prints."""
