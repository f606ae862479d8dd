"""The failures that are told to the user rather than raised as bugs."""


class CannotCheck(Exception):
    """The run itself failed, so there is no verdict: exit status 2. The text is for the user."""


class BadInput(Exception):
    """A file cannot be used. Within a scenario this is a finding; elsewhere the run cannot check."""
