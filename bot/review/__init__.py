"""From two versions of a repository to a report."""
