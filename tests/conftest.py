import os
from pathlib import Path

from hypothesis import HealthCheck, settings

# The tests use tiny matrices, on which threads only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Seeded, so that a failure in CI repeats.
settings.register_profile(
    "matgrad", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("matgrad")


def pytest_terminal_summary(terminalreporter):
    """CI runs the skipped tests again, once it has installed what they need."""
    if path := os.environ.get("MATGRAD_SKIPPED"):
        skipped = terminalreporter.stats.get("skipped", [])
        Path(path).write_text("".join(f"{report.nodeid}\n" for report in skipped), encoding="utf-8")
