"""A policy: data that picks a check and gives it parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from bot.model.findings import Location, Severity


@dataclass(frozen=True)
class Policy:
    id: str
    check: str
    steps: tuple[str, ...]  # as written, else the check's own
    params: Mapping[str, Any] = field(default_factory=dict)  # `with`
    severity: Severity | Literal["off"] | None = None  # None: as the check grades
    scenarios: tuple[str, ...] = ()
    when: str | None = None
    remedy: str | None = None  # the project's own, which comes before an occurrence's
    default_remedy: str = ""  # the pack's or the check's, which comes after an occurrence's
    location: Location | None = None  # where the project defines or overrides it
    own: bool = False  # the project's, and no override of a default policy
    flux: str | None = None  # the release that the api-versions policy names, for a check that goes by it
    digest: str = ""  # of all that decides its findings; set when it is chosen for a review

    @property
    def has_own_selectors(self) -> bool:
        """Then it is a mistake for it to match nothing."""
        return self.own or bool(self.location and (self.params or self.scenarios))
