"""The papers' analyses and data."""
