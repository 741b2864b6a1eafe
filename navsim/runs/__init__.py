"""One run: checking its recipe, training and evaluating it, its folder and its W&B record."""
