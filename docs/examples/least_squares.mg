# Least squares and ridge regression.
X: m x n; w: n; y: m; lambda: scalar positive

# Multiply out, and then differentiate term by term.
||X w - y||^2 == (X w - y)^T (X w - y) == w^T X^T X w - 2 y^T X w + y^T y
grad(||X w - y||^2, w) == 2 X^T X w - 2 X^T y == 2 X^T (X w - y)
hess(||X w - y||^2, w) == 2 X^T X
grad(mean((X w - y).^2), w) == 2/m X^T (X w - y)

# At the solution of the normal equations, the residual is orthogonal to the columns of X.
X^T (X (X^T X)^-1 X^T y - y) == 0

# Ridge regression.
J = ||X w - y||^2 + lambda ||w||^2
grad(J, w) == 2 X^T (X w - y) + 2 lambda w == 2 (X^T X + lambda I) w - 2 X^T y
hess(J, w) == 2 (X^T X + lambda I)

# Its solution in the primal form and in the dual form.
(X^T X + lambda I)^-1 X^T y == X^T (X X^T + lambda I)^-1 y
