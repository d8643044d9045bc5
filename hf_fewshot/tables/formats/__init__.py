"""A reader for each format, and a writer for each that is put out."""
