"""Users' code: importing it, keeping its files, and pointing at its faults."""
