# The support vector machine: the conditions on its Lagrangian, and its dual.
w, x_i: n; b, alpha_i, y_i: scalar
L = 1/2 ||w||^2 + sum_{i=1}^m alpha_i (1 - y_i (w^T x_i + b))

grad(L, w) == w - sum_i alpha_i y_i x_i
grad(L, b) == -sum_i alpha_i y_i
grad(L, alpha_i) == 1 - y_i (w^T x_i + b)

# With w = sum_i alpha_i y_i x_i, the squared norm becomes the double sum of the dual.
||sum_i alpha_i y_i x_i||^2 == sum_i sum_j alpha_i alpha_j y_i y_j x_i^T x_j

D = sum_i alpha_i - 1/2 sum_i sum_j alpha_i alpha_j y_i y_j x_i^T x_j
grad(D, alpha_i) == 1 - y_i sum_j alpha_j y_j x_i^T x_j

# The hinge loss of the soft margin, away from its kinks.
grad(sum_i max(0, 1 - y_i (w^T x_i + b)), w) == -sum_i step(1 - y_i (w^T x_i + b)) y_i x_i
