"""Shapes of derivatives, of the points that they are taken at, and of unspecified functions."""
