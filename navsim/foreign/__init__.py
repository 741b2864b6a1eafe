"""Other people's environments: their spaces, their `info`, and processes to run them in."""
