"""What the server demands of single fields. The facts are in constraints.yaml."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.kube import documents
from bot.kube.formats import FORMATS, Format
from bot.kube.objects import Body, mapping_at
from bot.kube.validation.refusal import Refusal, Refusals


class Constraint(NamedTuple):
    filled: bool = False
    values: Format | None = None
    keys: Format | None = None


class Constraints(NamedTuple):
    """Those of one type."""

    fields: dict[str, Constraint]
    required: tuple[str, ...]
    one_of: tuple[str, ...]
    not_both: tuple[str, ...]

    def among_fields(self, value: Body) -> Refusals:
        if self.one_of and sum(value.get(field) not in (None, "", 0) for field in self.one_of) != 1:
            yield Refusal((), f"must have exactly one of {', '.join(self.one_of)}")
        if self.not_both and all(value.get(field) not in (None, "") for field in self.not_both):
            yield Refusal(self.not_both[1:], f"may not be set together with {self.not_both[0]}")


@cache
def of_type(name: str) -> Constraints:
    rows = {field: text.split() for field, text in mapping_at(table(), *name.rsplit(".", 1)).items()}
    one_of, not_both = (tuple(rows.pop(key, ())) for key in ("one of", "not both"))
    required = tuple(field for field, words in rows.items() if "required" in words)
    return Constraints(
        {field: _constraint(words) for field, words in rows.items()}, required, one_of, not_both
    )


@cache
def table() -> Any:
    return documents.load(Path(__file__).with_suffix(".yaml").read_bytes())


def _constraint(words: list[str]) -> Constraint:
    keys = [FORMATS[word.removeprefix("keys:")] for word in words if word.startswith("keys:")]
    values = [_format(word) for word in words if word not in ("required", "filled") and ":" not in word]
    return Constraint("filled" in words, next(iter(values), None), next(iter(keys), None))


def _format(word: str) -> Format:
    if "|" in word:
        choices = list(filter(None, word.split("|")))
        return Format(choices.__contains__, f"must be one of {', '.join(choices)}")
    low, dots, high = word.partition("..")
    if not dots:
        return FORMATS[word]
    fits: Callable[[int], bool] = range(int(low), int(high or 1 << 63) + 1).__contains__
    return Format(lambda number: fits(int(number)), f"must be from {low} {f'to {high}' if high else 'up'}")
