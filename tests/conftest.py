from hypothesis import HealthCheck, settings

# Seeded, so that a failure in CI repeats.
settings.register_profile(
    "matgrad", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("matgrad")
