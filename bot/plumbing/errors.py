"""The failures that are told to the user rather than raised as bugs."""


class CannotCheck(Exception):
    """The run itself failed, so there is no verdict: exit status 2. The text is for the user."""


class MachineFault(Exception):
    """A killed program, a full disk or the like. It says nothing about the input, and ends the run.

    It is no CannotCheck, so that code which tolerates a broken config or policy cannot swallow it.
    """


class HostFault(MachineFault):
    """A host that holds charts or sources is down, busy, or sent something that is not whole."""

    def __init__(self, cause: str, retry_after: float = 0) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class BadInput(Exception):
    """A file cannot be used. Within a scenario this is a finding; elsewhere the run cannot check."""

    of_dependency = False  # it arose while a dependency in Chart.yaml was built


class OutOfReach(BadInput):
    """Something that a chart needs cannot be had here. That says nothing about the chart."""

    def __init__(self, cause: str, remedy: str, hosts: tuple[str, ...] = ()) -> None:
        """`hosts` are those that would have to be allowed."""
        super().__init__(cause)
        self.remedy, self.hosts = remedy, hosts


class Unknowable(OutOfReach):
    """It rests on a value that only the cluster has, so nobody could check it before the merge."""


class Skipped(OutOfReach):
    """It was not fetched, since the change cannot affect what needs it."""

    def __init__(self) -> None:
        super().__init__("the change cannot affect it", "Run daytwo check with no base.")
