"""How the objects of a release rely on one another; pure."""
