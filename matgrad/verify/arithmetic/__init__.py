"""Numbers that know their errors: seeded draws, rounding estimates and more digits."""
