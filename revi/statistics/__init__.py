"""What sampling does to a solution: intervals, coverage, many trials, and sample sizes."""
