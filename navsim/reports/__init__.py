"""What the terminal and the HTML pages say of runs, sweeps and audits."""
