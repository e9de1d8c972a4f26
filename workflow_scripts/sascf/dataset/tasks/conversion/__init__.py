"""Speakers converted into one another's voices."""
