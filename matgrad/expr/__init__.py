"""Expression graphs: sizes, nodes, the table of functions, and their values."""
