"""For research: the suites, their result files and their tables."""
