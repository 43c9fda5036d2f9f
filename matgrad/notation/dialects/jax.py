"""JAX, whose `jax.numpy` and `jax.scipy` follow NumPy and SciPy."""

from matgrad.notation.dialects import numpy
from matgrad.notation.dialects.table import Library

TANH_GELU = "a * (1 + tanh(sqrt(2 / pi()) * (a + 0.044715 * a**3))) / 2"
EXACT_GELU = "a * (1 + erf(a / sqrt(2))) / 2"

_NN = f"""
relu sigmoid softplus tanh(a) -> f(a)
log_sigmoid(a) -> -softplus(-a)
silu swish(a) -> a * sigmoid(a)
gelu(a, approximate=True) -> {TANH_GELU}
gelu(a, approximate==False) -> {EXACT_GELU}
leaky_relu(a, negative_slope=0.01) -> relu(a) - negative_slope * relu(-a)
softmax(a, axis=-1) -> along(f, a, axis, False)
log_softmax(a, axis=-1) -> along('logsoftmax', a, axis, False)
logsumexp(a, axis=None, *, keepdims=False) -> along(f, a, axis, keepdims)
"""


JAX = Library(
    "jax",
    "JAX",
    {
        "jax.numpy": numpy.FUNCTIONS,
        "jax.numpy.linalg": numpy.LINALG,
        "jax.scipy.linalg": numpy.SCIPY_LINALG,
        "jax.scipy.special": numpy.SCIPY_SPECIAL,
        "jax.scipy.stats.norm": numpy.NORMAL,
        "jax.scipy.stats.multivariate_normal": numpy.MULTIVARIATE_NORMAL,
        "jax.nn": _NN,
        ".": numpy.METHODS,
    },
)
