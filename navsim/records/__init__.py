"""The files of a run: how they are written, and read back."""
