"""Resolved trees to nodes, with every size settled."""
