"""Lines to statements: declarations, definitions, functions of code, and the problem."""
