"""Writes out the calls of unspecified functions that a text only implies."""
