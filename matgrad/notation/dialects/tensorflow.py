"""TensorFlow."""

from matgrad.notation.dialects.jax import EXACT_GELU, TANH_GELU
from matgrad.notation.dialects.table import Library

_MATH = """
exp sqrt abs sign sin cos tan sinh cosh tanh sigmoid asin acos atan(a) -> f(a)
square(a) -> a**2
add(a, b) -> a + b
subtract(a, b) -> a - b
multiply(a, b) -> a * b
divide(a, b) -> a / b
pow(a, b) -> a**b
maximum minimum(a, b) -> f(a, b)
reduce_sum(a, axis=None, keepdims=False) -> along('sum', a, axis, keepdims)
reduce_mean(a, axis=None, keepdims=False) -> along('mean', a, axis, keepdims)
reduce_prod(a, axis=None, keepdims=False) -> along('prod', a, axis, keepdims)
reduce_max(a, axis=None, keepdims=False) -> along('max', a, axis, keepdims)
reduce_min(a, axis=None, keepdims=False) -> along('min', a, axis, keepdims)
reduce_logsumexp(a, axis=None, keepdims=False) -> along('logsumexp', a, axis, keepdims)
"""
_SHARED = """
matmul(a, b, transpose_a=False, transpose_b=False) -> a @ b
matmul(a, b, *, transpose_a==True, transpose_b=False) -> a.T @ b
matmul(a, b, *, transpose_a=False, transpose_b==True) -> a @ b.T
norm(a, ord='euclidean', axis=None, keepdims=False) -> entrywise_norm(a, 2, axis, keepdims)
norm(a, ord, axis=None, keepdims=False) -> entrywise_norm(a, ord, axis, keepdims)
eye(size, *, dtype=None) -> eye(size)
"""
_TOP = f"""{_MATH}{_SHARED}
transpose(a) -> a.T
reshape(a, shape) -> reshape(a, shape, 'C')
clip_by_value(a, min, max) -> maximum(minimum(a, max), min)
ones_like(a) -> filled_like(a, 1)
zeros_like(a) -> filled_like(a, 0)
concat(arrays, axis) -> joined(arrays, 'concatenate', axis)
stack(arrays, axis=0) -> joined(arrays, 'stack', axis)
"""
_MORE_MATH = """
log log1p expm1 softplus erf(a) -> f(a)
rsqrt(a) -> 1 / sqrt(a)
log_sigmoid(a) -> -softplus(-a)
"""
_LINALG = f"""{_SHARED}
inv det logdet pinv expm(a) -> f(a)
trace(a) -> tr(a)
solve(a, b) -> solve(a, b)
matvec(a, b) -> with_rank(a, 2) @ with_rank(b, 1)
cholesky(a) -> chol(a)
diag(a) -> diagm(with_rank(a, 1))
diag_part(a) -> diagonal(a)
"""
_NN = f"""
relu sigmoid tanh softplus(a) -> f(a)
silu swish(a) -> a * sigmoid(a)
gelu(a, approximate=False) -> {EXACT_GELU}
gelu(a, approximate==True) -> {TANH_GELU}
leaky_relu(a, alpha=0.2) -> relu(a) - alpha * relu(-a)
softmax(a, axis=None) -> along(f, a, -1, False)
softmax(a, axis) -> along(f, a, axis, False)
log_softmax(a, axis=None) -> along('logsoftmax', a, -1, False)
log_softmax(a, axis) -> along('logsoftmax', a, axis, False)
l2_loss(a) -> sum(a**2) / 2
"""
TENSORFLOW = Library(
    "tensorflow",
    "TensorFlow",
    {
        "tensorflow": _TOP,
        "tensorflow.math": _MATH + _MORE_MATH,
        "tensorflow.linalg": _LINALG,
        "tensorflow.nn": _NN,
    },
)
