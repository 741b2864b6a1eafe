"""One training run: its folder, its W&B record, and what can be done with it later."""
