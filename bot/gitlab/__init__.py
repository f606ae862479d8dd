"""The only code that talks to GitLab: its API and its git."""
