"""Where a check looks: sizes, values, and the search for telling points."""
