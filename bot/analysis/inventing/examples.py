"""What a chart's authors wrote about its values: unit tests, comments in values.yaml, and its schema."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import takewhile
from typing import Any

from bot.helm import values
from bot.kube import documents, fields
from bot.kube.fields import FieldPath
from bot.kube.objects import Body, dig, mapping_at, mappings_at
from bot.plumbing.errors import BadInput

SUITE = re.compile(r"(unit)?tests?/.+\.ya?ml")
_KEY = re.compile(r"( *)([\w./-]+):(?:\s|$)")
_COMMENT = re.compile(r"(?m)^(\s*)#+")
_HEADING = re.compile(r"(?i)[\s#]*((for )?examples?|e\.?g\.?|usage):?\s*")
_MOST_LINES = 40  # of one example


class Examples:
    """Files are named as within the chart."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self._files = files
        self._lines = files.get("values.yaml", b"").decode(errors="replace").splitlines()

    def tested(self, path: FieldPath) -> list[Any]:
        return [
            one for given in self._tests if (one := fields.get(given, path)) not in (fields.MISSING, None)
        ]

    def commented(self, path: FieldPath) -> Iterator[Any]:
        """In the comment below its key, with or without that key; or above, with it."""
        if (at := self._key_lines.get(path)) is None:
            return
        key = str(path[-1])
        below, above = (
            list(takewhile(_COMMENT.match, lines[:_MOST_LINES]))
            for lines in (self._lines[at + 1 :], self._lines[:at][::-1])
        )
        for block in (below, above[::-1]):
            lines = [_COMMENT.sub(r"\1 ", line, count=1) for line in block if not _HEADING.fullmatch(line)]
            start = next((at for at, line in enumerate(lines) if line.strip().startswith(f"{key}:")), None)
            if start is not None:
                yield dig(_leading_yaml(lines[start:]), key)
            elif (
                block is below
                and _is_below(block, self._lines[at])
                and not isinstance(found := _leading_yaml(lines), str)
            ):
                yield found

    def schema(self, path: FieldPath) -> Body:
        schema = self._resolved(self._schema)
        for key in path:
            inner = schema.get("items") if isinstance(key, int) else dig(schema, "properties", key)
            schema = self._resolved(inner or schema.get("additionalProperties"))
        return schema

    def _resolved(self, schema: Any) -> Body:
        """With what it refers to in this file, and with its first alternative."""
        found = dict(mapping_at(schema))
        for _ in range(8):
            target = dig(self._schema, *str(found.pop("$ref", "#/ ")).split("/")[1:])
            first = [one for key in ("allOf", "anyOf", "oneOf") for one in mappings_at(found, key)[:1]]
            found = {**mapping_at(target or next(iter(first), None)), **found}
        return found

    @cached_property
    def _schema(self) -> Body:
        return documents.mapping(self._files.get("values.schema.json", b""))

    @cached_property
    def _tests(self) -> list[Body]:
        """The values of each helm-unittest test that expects the chart to render."""
        found = []
        for suite in (
            values.of_file(self._files[name]) for name in sorted(self._files) if SUITE.fullmatch(name)
        ):
            for test in (suite, *mappings_at(suite, "tests")):
                if not any("failedTemplate" in one for one in mappings_at(test, "asserts")):
                    found.append(_assigned(mapping_at(test, "set")))
        return found

    @cached_property
    def _key_lines(self) -> dict[FieldPath, int]:
        found: dict[FieldPath, int] = {}
        around: list[tuple[int, str]] = []
        for at, line in enumerate(self._lines):
            if key := _KEY.match(line):
                around = [*(one for one in around if one[0] < len(key[1])), (len(key[1]), key[2])]
                found.setdefault(tuple(name for _, name in around), at)
        return found


def _is_below(comment: list[str], key: str) -> bool:
    """Whether it is indented as a value of that key would be, and not as the next key."""
    column = len(key) - len(key.lstrip())
    return bool(comment and re.match(rf" {{{column}}}( +#|#+(  | ?- ))", comment[0]))


def _assigned(assignments: Body) -> Body:
    given: Body = {}
    for path, value in assignments.items():
        with suppress(BadInput):
            given = values.with_value(given, path, value)
    return given


def _leading_yaml(lines: list[str]) -> Any:
    """The most lines from the start that are YAML. A key with a space in it is prose."""
    for end in range(len(lines), 0, -1):
        with suppress(BadInput):
            found = documents.load(textwrap.dedent("\n".join(lines[:end])))
            if not any(" " in str(key) for path, _ in fields.leaves(found, lambda _: False) for key in path):
                return found
    return None
