"""Trees in which every name and call has its meaning."""
