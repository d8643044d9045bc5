"""Benchmarks: their protocols, result files, intervals and tables."""
