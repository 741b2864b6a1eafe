"""The user's code: loading it, following its imports, and hashing it."""
