"""Many runs, and the statistics that turn them into an answer."""
