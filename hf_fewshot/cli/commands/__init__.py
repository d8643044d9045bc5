"""The commands, two or more to a topic."""
