"""The built-in tasks. Each has an entry point, and importing it registers it."""
