"""Generated modules for NumPy, PyTorch and JAX, and scripts for SymPy."""

from matgrad.codegen.libraries import LIBRARIES
from matgrad.codegen.modules import Job, module

__all__ = ["LIBRARIES", "Job", "module"]
