"""What knows nothing of Kubernetes: the cache, running programs, errors, limits and text."""
