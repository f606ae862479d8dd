"""DAYTWO_DEPENDENCY_HOSTS: the hosts that may be asked."""

import os


def host_patterns(text: str) -> tuple[str, ...]:
    return tuple(text.replace(",", " ").split())


def allowed_hosts() -> tuple[str, ...] | None:
    """For the command line, where an unset DAYTWO_DEPENDENCY_HOSTS allows any host, and an empty one none."""
    text = os.environ.get("DAYTWO_DEPENDENCY_HOSTS")
    return None if text is None else host_patterns(text)
