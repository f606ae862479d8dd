"""Why a field varies, read from which renders differ and how."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from bot.checks.converges.variations import BYTES, Difference, Variation
from bot.kube import fields
from bot.kube.objects import Ref
from bot.kube.redaction import names_credential
from bot.model.snapshot import Lookup
from bot.model.steps import FOURTH

Cause = Literal["chance", "clock", "order", "revision", "lookup", "blind", "flip", "lost"]

_TIME = re.compile(r"(?<!\d)(?:20\d\d[-/.]?[01]\d|1[6-9]\d{8})|\d\d:\d\d|\b20\d\d\b")
_PART_OF_TIME = re.compile(
    r"[\d\W]|Z|UTC|[AP]M|(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Ju|Aug|Sep|Oct|Nov|Dec)[a-z]*"
)
_NUMBER = re.compile(r"(\d{1,18})")
_NOT_BASE64 = "illegal base64 data at input byte"  # what `b64dec` returns in place of failing


@dataclass(frozen=True)
class Evidence:
    """What a rehearsal offers besides the variation itself."""

    repeats: frozenset[str]  # the steps with the very input of the second release
    draws: frozenset[str]  # what the second release drew on: `chance`, `clock` or `order`
    fourth: bool  # a fourth release was rendered
    dry_run: str | None  # the step that an operator compares with
    feedback: bool  # something that `lookup` reads keeps changing
    shuffled: bool  # something was seen in another order


def cause(variation: Variation, evidence: Evidence) -> Cause:
    changes = variation.changes
    differing = changes.keys() & evidence.repeats
    recurring = [change for step, change in changes.items() if step not in ("install", evidence.dry_run)]
    if any(change.reordered for change in recurring or changes.values()):
        return "order"
    if any(map(is_time, recurring)):
        return "clock"
    if differing:
        return _of_repeats(evidence)
    if keeps_changing(variation, evidence.fourth):
        return "lookup" if evidence.feedback and not is_stamp(changes["steady"]) else "revision"
    if evidence.dry_run in changes:
        return "blind"
    return "flip"


def _of_repeats(evidence: Evidence) -> Cause:
    """The cause for a value, such as a checksum, that differs between renders of the same input."""
    if "order" in evidence.draws and (evidence.shuffled or len(evidence.draws) == 1):
        return "order"
    return "chance" if "chance" in evidence.draws else "clock"


def keeps_changing(variation: Variation, fourth: bool) -> bool:
    """Whether the third release changes it, and the fourth too where there is one."""
    third, last = variation.changes.get("steady"), variation.changes.get(FOURTH.name)
    return third is not None and not (fourth and last and last.theirs == third.theirs)


def feeds_back(
    variations: Iterable[Variation], lookups: Iterable[Lookup], repeats: frozenset[str], fourth: bool
) -> bool:
    """Whether an object that `lookup` reads changes again and again, for no other visible cause."""
    changing = [
        variation
        for variation in variations
        if keeps_changing(variation, fourth) and not variation.changes.keys() & repeats
    ]
    # Beside a visible revision, what else changes is more likely a checksum of it.
    stamped = {variation.resource.ref for variation in changing if is_stamp(variation.changes["steady"])}
    suspects = {
        variation.resource.ref
        for variation in changing
        if variation.path[:1] != ("metadata",)
        if variation.resource.ref not in stamped or is_recoded(variation.changes["steady"])
    }
    return any(reads(lookup, ref) for lookup in set(lookups) for ref in suspects)


def reads(lookup: Lookup, ref: Ref) -> bool:
    return lookup.kind == ref.kind and lookup.name in ("", ref.name) and not ref.cluster


def is_time(change: Difference) -> bool:
    """Both sides show a time, and differ in nothing else."""
    if change.reordered or is_stamp(change) or isinstance(change.ours, dict | list):
        return False
    ours, theirs = str(change.ours), str(change.theirs)
    # Random digits may look like a time, but two draws hardly ever like the same year.
    one, other = ({time[:4] for time in _TIME.findall(text)} for text in (ours, theirs))
    return bool(one & other) and _PART_OF_TIME.sub("", ours) == _PART_OF_TIME.sub("", theirs)


def is_stamp(change: Difference) -> bool:
    """Whether the two differ only in the revision: 2 in the second release, and 1, 3 or 4 in the other."""
    ours, theirs = (_NUMBER.split(str(side)) for side in change[:2])
    return len(ours) == len(theirs) and all(
        one == other or (index % 2 and int(one) == 2 and int(other) in (1, 3, 4))
        for index, (one, other) in enumerate(zip(ours, theirs, strict=True))
    )


def is_recoded(change: Difference) -> bool:
    """One side is the other in base64, or what Helm says of decoding a plain text."""
    return _decodes_to(change.ours, change.theirs) or _decodes_to(change.theirs, change.ours)


def _decodes_to(encoded: Any, plain: Any) -> bool:
    if not isinstance(encoded, str) or encoded == plain:
        return False
    return plain in (fields.decoded(encoded), BYTES + encoded) or str(plain).startswith(_NOT_BASE64)


def is_credential(variation: Variation) -> bool:
    """A whole key of a Secret, named like something that others authenticate with."""
    return len(variation.path) == 2 and bool(names_credential(str(variation.path[1])))
