"""Names in Redis. Their version changes with the meaning of what they hold, all of which can be rebuilt."""


def key(*parts: object) -> str:
    return ":".join(map(str, ("daytwo", 1, *parts)))
