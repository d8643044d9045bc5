"""Classifiers behind HTTP. Nothing here imports torch: the command hands over what is served."""
