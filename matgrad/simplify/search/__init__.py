"""The search for the shortest of the equal forms."""
