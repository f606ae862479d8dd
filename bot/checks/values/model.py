"""A value that does nothing."""

from typing import Literal, NamedTuple

from bot.kube import fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Ref
from bot.model.findings import Location, Occurrence
from bot.model.steps import INSTALL

Keys = tuple[str, ...]


class ValuePlace(NamedTuple):
    """A line of a values file, or a field of an object. With neither, the value is given by `set`."""

    location: Location | None = None
    object: Ref | None = None
    field: FieldPath = ()


class IdleValue(NamedTuple):
    # `unread`: the change sets it, and nothing reads it. `lost`: only the base's chart reads it.
    # `ignored`: both charts read it, and only at the base does it have an effect.
    # `unlanded`: the same, of a value that daytwo made up.
    # `overruled`: it is turned on, and another part's switch is off. `repeated`: its key stands twice.
    why: Literal["unread", "lost", "ignored", "unlanded", "overruled", "repeated"]
    keys: FieldPath
    place: ValuePlace
    # The nearest key that is read, the object that ignores it, the switch that is off, or the earlier line.
    other: str = ""
    release: Ref | None = None
    chart: str = ""  # that of a release below the root
    subject: str = ""  # as of an Occurrence

    @property
    def occurrence(self) -> Occurrence:
        location, holder, field = self.place
        name = fields.spell(self.keys)
        return Occurrence(
            self.why,
            "warning",
            INSTALL,
            holder,
            field,
            cause={"value": name},
            evidence={"other": self.other, "chart": self.chart},
            key=f"{self.why} {name}",
            location=location,
            release=self.release,
            subject=self.subject,
        )


class ValuesReview(NamedTuple):
    idle: tuple[IdleValue, ...] = ()
    files: tuple[str, ...] = ()  # the values files whose edits were judged
