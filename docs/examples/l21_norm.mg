# The L2,1 norm: the sum of the lengths of the rows. As a penalty it drives whole rows to zero.
X: m x n; W: n x p; Y: m x p; lambda: scalar
D = diag(1 ./ rownorm(W))

||W||_{2,1} == sum(rownorm(W)) == tr(W^T D W)
grad(||W||_{2,1}, W) == D W

# Feature selection by regression. Setting this to zero, with D held fixed, gives the usual iteration.
grad(||X W - Y||_F^2 + lambda ||W||_{2,1}, W) == 2 X^T (X W - Y) + lambda D W

# The same with any exponent.
s: scalar; grad(||W||_{2,s}^s, W) == s diag(rownorm(W).^(s - 2)) W
