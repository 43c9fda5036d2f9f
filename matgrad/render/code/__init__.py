"""Generated NumPy, PyTorch and JAX modules."""

from matgrad.render.code.libraries import LIBRARIES
from matgrad.render.code.modules import Job, module

__all__ = ["LIBRARIES", "Job", "module"]
