"""Loading, selecting and waiving policies."""
