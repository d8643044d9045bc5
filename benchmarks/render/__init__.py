"""Result files into tables, cards and plots."""
