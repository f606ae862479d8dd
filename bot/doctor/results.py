"""The result of checking one part of the installation, and how it is printed."""

from collections.abc import Iterable
from functools import partial
from typing import Literal, NamedTuple

from bot.kube.redaction import Redactor
from bot.plumbing.escaping import printable
from bot.service.settings import Settings

State = Literal["ok", "warn", "FAIL", "skip"]


class Diagnosis(NamedTuple):
    state: State
    part: str
    text: str
    remedy: str = ""


passed, warning = partial(Diagnosis, "ok"), partial(Diagnosis, "warn")
failed, skipped = partial(Diagnosis, "FAIL"), partial(Diagnosis, "skip")


def show(results: Iterable[Diagnosis], settings: Settings | None) -> list[State]:
    """Prints each as it comes, since the next may have to wait for a server."""
    redactor = Redactor(settings.secrets() if settings else ())  # a server can repeat what it was sent
    states = []
    for result in results:
        states.append(result.state)
        print(f"{result.state:4}  {result.part:9}  {printable(redactor.text(result.text))}", flush=True)
        if result.remedy:
            print(f"{'':17}-> {printable(redactor.text(result.remedy))}", flush=True)
    return states
