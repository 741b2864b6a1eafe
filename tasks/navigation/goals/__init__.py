"""Goal rules: where a robot is to go, and when it has got there."""
