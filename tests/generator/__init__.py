"""Random well-shaped problems, for the property tests and the soak."""
