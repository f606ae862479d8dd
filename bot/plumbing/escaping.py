"""Keeping a chart's text from acting as anything but text, in a terminal or in a comment."""

import re
from collections.abc import Iterable

# Control characters, line separators, marks that reorder text, and what UTF-8 or XML cannot hold.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0a-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def printable(text: str) -> str:
    """The text on one line, with whatever a terminal would obey spelled out as an escape."""
    return _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def lines_of(text: str) -> list[str]:
    return [printable(line) for line in re.split(r"\r?\n", text.rstrip("\r\n"))]


def fenced(lines: Iterable[str], language: str = "text") -> str:
    """A code block that its lines cannot close. GitLab finds no quick action, mention or HTML in one."""
    body = "\n".join(map(printable, lines))
    fence = "`" * max(3, _longest_run(body) + 1)
    return f"{fence}{language}\n{body}\n{fence}"


def code(text: str) -> str:
    """The same within a line."""
    body = printable(text)
    run = _longest_run(body)
    return f"{'`' * (run + 1)} {body} {'`' * (run + 1)}" if run or not body else f"`{body}`"


def folded(title: str, blocks: Iterable[str]) -> list[str]:
    """Markdown blocks behind a click. The title is not escaped, so it must be our own words."""
    return [f"<details>\n<summary>{title}</summary>", *blocks, "</details>"]


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def complaint(error: str) -> str:
    """Why a command could not do its work, as every command says it."""
    return "daytwo: " + "\n  ".join(lines_of(error))
