"""Each command as a Python function. The command line calls these, and prints what they return.

Overrides are a list of strings or a dict.
Bad input raises a ConfigError before anything is written.
"""
