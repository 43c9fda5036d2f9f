"""The Python API, which `matgrad` re-exports and the commands call."""
