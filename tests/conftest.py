import os

from hypothesis import HealthCheck, settings

# The tests use tiny matrices, on which threads only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Seeded, so that a failure in CI repeats.
settings.register_profile(
    "matgrad", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("matgrad")
