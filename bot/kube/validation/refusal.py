"""What the API server has against an object."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from bot.kube.fields import FieldPath
from bot.kube.objects import Body

# always        however the object is sent
# server-side   under server-side apply; a client-side create or patch gets a warning at most
# client-side   under a client-side update; server-side apply would take the object
# maybe         the schema at hand may not be the cluster's, or only what is made of the object is refused
# unevaluated   not known: a rule of a CRD ended in an error, uses what daytwo lacks, or takes too much work
# warning       never: the server takes the object, and warns
When = Literal["always", "server-side", "client-side", "maybe", "unevaluated", "warning"]

UNKNOWN = "is not a known field"
_OF_RULE = re.compile(r"\w+ a rule \w+ its CRD")


class Refusal(NamedTuple):
    path: FieldPath
    cause: str  # follows the field's name; holds none of the object's values, which may be secret
    when: When = "always"

    @property
    def is_rule(self) -> bool:
        """Whether it is by one of a CRD's rules, of which a field may break several."""
        return bool(_OF_RULE.match(self.cause))


Refusals = Iterator[Refusal]
# Is given a value of one type, whose fields are null or of the right types. Its paths start at that value.
Rule = Callable[[Body], Refusals]


def most_severe(refusals: Iterable[Refusal]) -> list[Refusal]:
    """One for each field."""
    kept: dict[FieldPath, Refusal] = {}
    for refusal in refusals:
        if refusal.path not in kept or (refusal.when == "always" != kept[refusal.path].when):
            kept[refusal.path] = refusal
    return list(kept.values())


def repeats(holder: Body, field: str, key: str) -> Refusals:
    """The items of a list that have the same `key` as an earlier one."""
    seen = set()
    for index, item in enumerate(holder.get(field) or ()):
        value = item.get(key)
        if value and value in seen:
            yield Refusal((field, index, key), "must be unique in its list")
        seen.add(value)
