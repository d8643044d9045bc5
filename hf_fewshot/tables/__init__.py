"""Users' tables, in and out. Nothing here imports torch, so a mistake in a file is reported at once."""
