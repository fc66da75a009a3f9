"""The `pm25` command: it parses, calls and prints."""
