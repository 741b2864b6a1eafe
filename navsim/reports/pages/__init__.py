"""report.html for each kind of work. Python chooses the blocks, and the scripts draw them."""
