"""Claims and people's own functions: their results, and hints at what is wrong."""
