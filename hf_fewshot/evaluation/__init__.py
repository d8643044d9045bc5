"""The user's report on a fitted classifier: its accuracy, and the examples that need another look."""
