# Identities of the trace. Shapes are inferred, each line on its own.
tr(A B C) == tr(C A B) == tr(B C A)
tr(A^T B) == vec(A)^T vec(B) == sum(A .* B)
tr(A^T (B .* C)) == tr((A .* B)^T C)

# The Kronecker product, with vec stacking the columns.
vec(A X B) == kron(B^T, A) vec(X)
A: m x n; C: n x p; B: q x r; D: r x s; kron(A, B) kron(C, D) == kron(A C, B D)
A: m x m; B: n x n; tr(kron(A, B)) == tr(A) tr(B)
A: m x m; B: n x n; det(kron(A, B)) == det(A)^n det(B)^m
A: m x n; vec(A^T) == commutation(m, n) vec(A)
grad(A X B, X) == kron(B, A^T)

# Differentials. Every symbol varies unless it is declared constant.
d(X^-1) == -X^-1 dX X^-1
d(det(X)) == det(X) tr(X^-1 dX)

# A derivation by hand, step by step. Its last line has the form tr(G^T dY), so G is the gradient.
M: constant
d(tr(Y^T M Y)) ==
    tr(dY^T M Y + Y^T M dY) ==
    tr(Y^T M^T dY) + tr(Y^T M dY) ==
    tr(((M + M^T) Y)^T dY)
grad(tr(Y^T M Y), Y) == (M + M^T) Y
