"""A line of the repository, fit to be shown."""

import re

from bot.kube.redaction import HIDDEN, Redactor, may_hold_password
from bot.model.findings import Excerpt
from bot.templates.expressions import STRING

_WIDTH = 160
_KEY = re.compile(r"""\s*(?:-\s+)*(?:["']?[\w./-]+["']?:(?:\s+|$))?""")
_ACTION = re.compile(rf"(\{{\{{(?:{STRING}|[^}}\"`'])*+(?:\}}\}})?)")
_WORD = re.compile(rf"{STRING}|(?<![\w.$])[a-zA-Z]\w*|[|)]")
# Their texts name something, and are no part of what they give.
_NAMING = re.compile(r"include|template|lookup|index|get|hasKey|gen[A-Z]\w+|date")
# These say what an object is, however much `ExternalSecret` looks like a credential.
_TYPE = re.compile(r"[\s-]*(kind: +[A-Z][A-Za-z]+|apiVersion: +[a-z\d.-]+/v\d\w*)\s*")
_NAME_KEY = re.compile(r"[\s-]*(name|claimName|serviceName|secretName):\s+")
_NAME_PART = re.compile(r"""["']?([a-z\d.-]+)["']?\s*""")
_HARMLESS = re.compile(r"""([{,]\s*[\w./-]+:\s|[\s"':|>+{}\[\],-])*+|\s*(true|false)\s*""")


def of(line: str, before: str | None, hidden: bool, redactor: Redactor, printed: str = "") -> Excerpt:
    """`printed` is what the finding says anyway."""
    text = _cut(_redacted(line, hidden, redactor, printed))
    compares = before is not None and not hidden and is_public(line, redactor) and is_public(before, redactor)
    return Excerpt(text, _cut(before) if before and compares else None)


def is_public(line: str, redactor: Redactor) -> bool:
    return _redacted(line, False, redactor) == line


def _cut(line: str) -> str:
    line = line.rstrip().expandtabs(2)
    return line if len(line) <= _WIDTH else line[:_WIDTH] + "…"


def _redacted(line: str, hidden: bool, redactor: Redactor, printed: str = "") -> str:
    """If `hidden`, or if the line may hold a password, only its key and its actions are kept."""
    if not hidden and _TYPE.fullmatch(line):
        return redactor.text(line)
    key = _KEY.match(line)
    assert key
    rest = line[key.end() :]
    beside = _ACTION.sub("", rest)
    if hidden or may_hold_password(key[0] + beside) or re.search(r"\b(data|stringData)\b", beside):
        parts = _ACTION.split(rest)
        names = printed if not hidden and _NAME_KEY.fullmatch(key[0]) else ""
        line = key[0] + "".join(_action(one) if at % 2 else _text(one, names) for at, one in enumerate(parts))
    elif may_hold_password(rest):
        line = _ACTION.sub(lambda action: _action(action[0]), line)
    return redactor.text(line)


def _text(text: str, printed: str) -> str:
    name = _NAME_PART.fullmatch(text)
    return text if _HARMLESS.fullmatch(text) or (name and name[1] in printed) else HIDDEN


def _action(action: str) -> str:
    function = ""

    def shown(word: re.Match[str]) -> str:
        nonlocal function
        if word[0][0] not in "\"`'":
            function = word[0]
            return word[0]
        is_name = _NAMING.fullmatch(function) or len(word[0]) == 2 or word[0].endswith('.yaml"')
        return word[0] if is_name else HIDDEN

    return _WORD.sub(shown, action)
