"""Tokens to statements and trees."""
