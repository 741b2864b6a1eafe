"""Results as text: the terminal, the pages, and figures and tables for a paper."""
