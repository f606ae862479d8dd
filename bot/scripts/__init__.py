"""The kubectl calls that a repository's scripts make: where they stand, what they name and what they read."""
