"""What a repository holds: its files, its configuration, its charts and their scenarios."""
