"""Matrix derivatives as a textbook would print them, checked by finite differences."""

__version__ = "0.1.0"
