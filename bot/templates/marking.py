"""A copy of a chart whose output says which template line wrote each part of it.

Every line of text and every action prints a mark first. Helm could not parse that, so each template's
output is wrapped in a ConfigMap. A `define` keeps its name and its text, since a caller may cut, compare
or parse what it gives, and marked copies stand beside it:

- one with all marks, for a caller that prints it as it is;
- one with a mark at the end of each key, which survives `fromYaml | toYaml`, for any other that prints.

A probe is a `lookup` whose result is dropped. The simulated API server sees it, so it shows that a place
was reached without changing the output.
"""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal

from bot.templates.expressions import STRING
from bot.templates.pieces import Piece, Scope, Templates

Marks = Literal["none", "keys", "all"]

# The start of a line's Text, the start and the End of an Action, and the end of a Key.
MARK = re.compile(r"__daytwo([TAEK])(\d{1,9})__")

_PROBE = re.compile(r"/daytwo-probe-(-?\d{1,9})\b")
_CALL = re.compile(rf'\b(?:include|template)\s+"([^"\\]+)"|{STRING}')
_PRINTED = re.compile(r'(?s)(?:include|template)\s+"[^|]*(?:\|\s*(?:n?indent\s+\d+|quote)\s*)*')
# Up to the end of a key, or past the first character of a list's item.
_KEY = re.compile(r"""\s*(?:-\s+)*["']?[\w./-]+(?=["']?:(?:\s|$))|\s*-\s+["']?(?:[\w/]|-(?=\S))""")
_WRAPPER = """{{ $text := include "NAME" . }}
{{- if not (hasSuffix FILE (toString (.Template).Name)) }}{{ regexReplaceAll `MARK` $text "" }}
{{- else if trim $text }}
apiVersion: v1
kind: ConfigMap
metadata: {name: marked, annotations: {helm.sh/hook: test}}
data: {file: "NUMBER", text: "{{ b64enc $text }}"}
{{ end }}""".replace("MARK", MARK.pattern)


def marked(templates: Templates, keys: bool, probes: Collection[Piece | Scope]) -> dict[str, bytes]:
    """The templates of the copy. Without `keys`, nothing that a template can read has changed."""
    writer = _Writer(templates, keys, probes)
    return {file: "".join(writer.file(number, file)).encode() for number, file in enumerate(templates.files)}


def probed(templates: Templates, probes: Collection[Piece | Scope]) -> dict[str, bytes]:
    """The templates with no marks, and a probe after those actions and at the start of those scopes."""
    writer = _Writer(templates, False, probes)
    return {
        file: "".join(writer.scope(scope, "none", scope.name) for scope in scopes).encode()
        for file, scopes in templates.files.items()
    }


def probes_seen(asked: Iterable[str]) -> set[int]:
    """The numbers of the pieces whose probes are among the paths that Helm asked for."""
    return {int(found[1]) for path in asked if (found := _PROBE.search(path))}


def number_of(probed: Piece | Scope) -> int:
    """A scope goes by its first piece, with the sign turned."""
    return probed.number if isinstance(probed, Piece) else -1 - probed.pieces[0].number


def _probe(probed: Piece | Scope) -> str:
    return f'{{{{ if lookup "v1" "Namespace" "" "daytwo-probe-{number_of(probed)}" }}}}{{{{ end }}}}'


def _is_output(file: str) -> bool:
    return not file.rpartition("/")[2].startswith("_") and not file.endswith("NOTES.txt")


class _Writer:
    def __init__(self, templates: Templates, keys: bool, probes: Collection[Piece | Scope]) -> None:
        self._templates, self._keys, self._probes = templates, keys, set(probes)
        self._names = templates.defines.keys()

    def file(self, number: int, file: str) -> Iterator[str]:
        top, *defines = self._templates.files[file]
        for scope in defines:
            yield self.scope(scope, "none", scope.name)
            yield self.scope(scope, "all", f"daytwo all {scope.name}")
            if self._keys:
                yield self.scope(scope, "keys", f"daytwo keys {scope.name}")
        if _is_output(file):
            name = f"daytwo file {number}"
            yield self.scope(top, "all", name)
            ending = file[file.index("templates/") :]
            yield (
                _WRAPPER.replace("NAME", name).replace("NUMBER", str(number)).replace("FILE", f"`/{ending}`")
            )
        else:
            yield self.scope(top, "none", None)

    def scope(self, scope: Scope, marks: Marks, name: str | None) -> str:
        text = "".join(self._piece(piece, marks) for piece in scope.pieces)
        text = _probe(scope) + text if scope in self._probes else text
        return text if name is None else f'{{{{ define "{name}" }}}}{text}{{{{ end }}}}'

    def _piece(self, piece: Piece, marks: Marks) -> str:
        if not piece.is_action:
            return _text(piece, marks)
        marking = marks != "none" and piece.prints
        text = f"{{{{ {self._calling_copies(piece, marks) if marking else piece.text} }}}}"
        if marking and marks == "all":
            text = f"__daytwoA{piece.number}__{text}__daytwoE0__"
        if piece in self._probes:
            text += _probe(piece)
        return text

    def _calling_copies(self, piece: Piece, marks: Marks) -> str:
        is_printed = _PRINTED.fullmatch(piece.text)

        def renamed(call: re.Match[str]) -> str:
            if call[1] not in self._names:
                return call[0]
            copy = marks if is_printed and not call.start() else "keys" if self._keys else None
            return call[0].replace('"', f'"daytwo {copy} ', 1) if copy else call[0]

        return _CALL.sub(renamed, piece.text)


def _text(piece: Piece, marks: Marks) -> str:
    text = piece.text
    if marks == "all" and piece.prints:
        start = len(text) - len(text.lstrip())
        text = f"{text[:start]}__daytwoT{piece.number}__{text[start:]}"
    elif marks == "keys" and (key := _KEY.match(text)):
        text = f"{key[0]}__daytwoK{piece.number}__{text[key.end() :]}"
    # A brace that trimming has moved up to an action would be read as part of its opening.
    return text[:-1] + '{{ "{" }}' if text.endswith("{") else text
