"""Which names are scalars, vectors and matrices."""
