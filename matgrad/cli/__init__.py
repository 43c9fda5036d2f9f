"""The commands and their tables. No mathematics happens here."""
