# The four equations of backpropagation. sigma stands for any smooth activation.
x: n; W1: p x n; b1: p; W2: m x p; b2, y: m
z1 = W1 x + b1; a1 = sigma(z1)
z2 = W2 a1 + b2; a2 = sigma(z2)
C = 1/2 ||y - a2||^2

# 1. The error of the output layer.
grad(C, z2) == grad(C, a2) .* sigma'(z2) == (a2 - y) .* sigma'(z2)

# 2. The error of a layer, from that of the next.
grad(C, z1) == (W2^T grad(C, z2)) .* sigma'(z1)

# 3. The gradient by a bias is the error of its layer.
grad(C, b1) == grad(C, z1)
grad(C, b2) == grad(C, z2)

# 4. The gradient by a weight matrix is the error times the layer's input.
grad(C, W1) == grad(C, z1) x^T
grad(C, W2) == grad(C, z2) a1^T
