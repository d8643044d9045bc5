"""The user's reports: on a classifier and its examples, and on a pile from its random rows."""
