"""How NumPy, PyTorch and JAX differ. Everything else is written once, in NumPy's words."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Library:
    # What stands for `np.`, and the import that each first word of a name needs.
    prefix: str
    imports: Mapping[str, str]
    arrays: str
    # Its own function for a NumPy function or a kernel, and its own keywords.
    functions: Mapping[str, str]
    keywords: Mapping[str, str] = field(default_factory=dict)
    # The source of the kernels that it needs written in another way.
    kernels: Mapping[str, str] = field(default_factory=dict)
    # Whether a new array must be given a dtype and device, and a Python number be made an array.
    strict: bool = False

    def function(self, name: str) -> str:
        if name in self.functions:
            return self.functions[name]
        return self.prefix + name.removeprefix("np.") if name.startswith("np.") else name


# Only NumPy has a symmetric product, and a branch on a value would break tracing.
_PLAIN_GRAM = '''\
def gram(x, weights):
    """x^T diag(weights) x."""
    return x.T @ (weights[:, None] * x)
'''

_TORCH_ONEHOT = '''\
def onehot(labels, count, dtype, device):
    """A unit vector for each label."""
    labels = torch.as_tensor(labels, device=device)
    units = labels[..., None] == torch.arange(count, device=device)
    if not units.any(dim=-1).all():
        raise ValueError(f"a label must be a whole number from 0 to {count - 1}")
    return units.to(dtype)
'''
_JAX_ONEHOT = '''\
def onehot(labels, count):
    """A unit vector for each label. Under `jit`, a bad label gives NaN."""
    units = jnp.asarray(labels)[..., None] == jnp.arange(count)
    valid = units.any(axis=-1, keepdims=True)
    if not isinstance(valid, jax.core.Tracer) and not valid.all():
        raise ValueError(f"a label must be a whole number from 0 to {count - 1}")
    return jnp.where(valid, units, jnp.nan)
'''
_JAX_PICK = '''\
def pick(x, position, axis):
    """One position along an axis, or with None all of them."""
    if position is None:
        return x
    unit = onehot(position, x.shape[axis])
    return jnp.take(x, unit.argmax(), axis=axis) * unit.sum()
'''

LIBRARIES = {
    "numpy": Library(
        "np.",
        {
            "np": "import numpy as np",
            "scipy.linalg": "import scipy.linalg",
            "scipy.special": "import scipy.special",
        },
        "NumPy arrays",
        {
            "erf": "scipy.special.erf",
            "expm": "scipy.linalg.expm",
            "matpow": "np.linalg.matrix_power",
            "np.amax": "np.max",
            "np.amin": "np.min",
        },
    ),
    "torch": Library(
        "torch.",
        {"torch": "import torch"},
        "tensors of one dtype, on one device",
        {
            "erf": "torch.erf",
            "expm": "torch.linalg.matrix_exp",
            "logsumexp": "torch.logsumexp",
            "matpow": "torch.linalg.matrix_power",
            "relu": "torch.relu",
            "sigmoid": "torch.sigmoid",
            "softmax": "torch.softmax",
            "np.array": "torch.stack",
            "np.concatenate": "torch.cat",
            "np.copy": "torch.clone",
            "np.kron": "kron",
            "np.transpose": "torch.permute",
        },
        {"axis": "dim", "keepdims": "keepdim", "optimize": ""},
        {
            "gram": _PLAIN_GRAM,
            "onehot": _TORCH_ONEHOT,
            "kron": "def kron(a, b):\n    return torch.kron(a.contiguous(), b.contiguous())\n",
            # PyTorch's own is cut off at 20, which costs half the digits.
            "softplus": "def softplus(x):\n    return torch.logaddexp(x, torch.zeros_like(x))\n",
            "step": "def step(x):\n    return (x > 0).to(x.dtype)\n",
        },
        strict=True,
    ),
    "jax": Library(
        "jnp.",
        {"jax": "import jax", "jnp": "import jax.numpy as jnp"},
        "JAX arrays",
        {
            "erf": "jax.scipy.special.erf",
            "expm": "jax.scipy.linalg.expm",
            "logsumexp": "jax.nn.logsumexp",
            "matpow": "jnp.linalg.matrix_power",
            "relu": "jax.nn.relu",
            # Unlike `jax.nn.sigmoid`, it takes a whole number.
            "sigmoid": "jax.scipy.special.expit",
            "softmax": "jax.nn.softmax",
            "softplus": "jax.nn.softplus",
            "np.amax": "jnp.max",
            "np.amin": "jnp.min",
        },
        {"optimize": ""},
        {"gram": _PLAIN_GRAM, "onehot": _JAX_ONEHOT, "pick": _JAX_PICK},
    ),
}
