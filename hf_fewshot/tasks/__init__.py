"""Labelled data sets for meta-training and benchmarks: finding them, and reading their splits."""
