"""What a release does to the objects that are already there; pure."""
