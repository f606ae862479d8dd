"""Rewriting the calls of Helm's random, clock and map-order functions, so that a seed decides their results.

A stand-in asks the simulated API server for its value, through `lookup`; bot/helm/draws.py answers. Where
it costs little, the real function is still called, so that it refuses the same arguments as before.
"""

import hashlib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from bot.plumbing import limits
from bot.templates import pieces
from bot.templates.expressions import STRING

HELPERS_FILE = "templates/_daytwo.tpl"

_ASK = 'include "daytwo.ask" (list "SITE" "NAME" {})'.format
_CERTIFICATE = (
    'buildCustomCert (first ($daytwo := splitList " " (include "daytwo.certificate" (list "SITE" {})))) '
    "(last $daytwo)"
).format
# What stands for each call. `<0>` is its first argument.
DRAWS = {
    **dict.fromkeys(("randAlphaNum", "randAlpha", "randNumeric", "randAscii"), _ASK("(len (NAME <0>))")),
    "randBytes": _ASK("(len (b64dec (randBytes <0>)))"),
    "randInt": f"atoi ({_ASK('<0> <1> (mul 0 (randInt <0> <1>))')})",
    "uuidv4": _ASK(""),
    "shuffle": _ASK('(trimPrefix "" <0>)'),
    "bcrypt": _ASK("(sha256sum <0>)"),
    "htpasswd": _ASK('(trimPrefix "" <0>) (sha256sum <1>)'),
    # The chart may decrypt the result, so it stays the real one, and each seed samples it anew.
    "encryptAES": f"last (list ({_ASK('')}) (encryptAES <0> <1>))",
    "genPrivateKey": _ASK('(trimPrefix "" <0>)'),
    "genCA": _CERTIFICATE('<0> nil nil <1> ""'),
    "genCAWithKey": _CERTIFICATE("<0> nil nil <1> <2>"),
    "genSelfSignedCert": _CERTIFICATE('<0> <1> <2> <3> ""'),
    "genSelfSignedCertWithKey": _CERTIFICATE("<0> <1> <2> <3> <4>"),
    "genSignedCert": _CERTIFICATE('<0> <1> <2> <3> "" <4>'),
    "genSignedCertWithKey": _CERTIFICATE("<0> <1> <2> <3> <5> <4>"),
    "now": f'toDate "2006-01-02T15:04:05Z07:00" ({_ASK("")})',
    "ago": _ASK("(kindOf <0>)"),
}
CLOCKS = ("now", "ago")
ORDERS = ("keys", "values")

_VALUES = 'get (first (list ($daytwo := dict "of" <0>) (include "daytwo.values" $daytwo))) "sorted"'
_SORTED = {"keys": "sortAlpha (keys <*>)", "values": _VALUES}
_REVERSED = {"keys": "toStrings (reverse (sortAlpha (keys <*>)))", "values": f"reverse ({_VALUES})"}
_TPL = {"tpl": 'tpl (include "daytwo.text" (trimPrefix "" <0>)) <1>'}
_TOKEN = re.compile(rf"{STRING}|[(|]|\)[\w.]*|[^\s()|\"`']+")

Table = dict[str, str]


def table(order: bool, is_reversed: bool, tpl: bool) -> Table:
    """With `tpl`, the texts that it runs are rewritten too, at that moment: others are left as they are."""
    return DRAWS | ((_REVERSED if is_reversed else _SORTED) if order else {}) | (_TPL if tpl else {})


@cache
def helpers() -> bytes:
    names = "|".join((*DRAWS, *ORDERS, "tpl"))
    return Path(__file__).with_suffix(".tpl").read_text(encoding="utf-8").replace("NAMES", names).encode()


def rewritten(source: str, stand_ins: Table) -> str:
    """Every line keeps its number."""
    mentions = re.compile(rf"(?<![\w.$])(?:{'|'.join(stand_ins)})\b").search

    def pipeline(text: str) -> str:
        tokens = _TOKEN.findall(text) if mentions(text) else []
        if not any(token.partition(".")[0] in stand_ins for token in tokens) or not _is_sound(text, tokens):
            return text
        # Two commits agree on a draw wherever its action stands, as long as it is spelt the same.
        site = hashlib.sha256(" ".join(tokens).encode(errors="replace")).hexdigest()[:8]
        written = _pipeline(iter(tokens), stand_ins, site)[0]
        return written + "\n" * (text.count("\n") - written.count("\n"))

    return pieces.with_pipelines(source, pipeline) if mentions(source) else source


def _is_sound(text: str, tokens: list[str]) -> bool:
    """What does not parse is left for Helm to explain."""
    opened, closed = tokens.count("("), sum(token[0] == ")" for token in tokens)
    is_whole = "".join(text.split()) == "".join("".join(tokens).split())
    return is_whole and opened == closed and opened < limits.YAML_NESTING


def _pipeline(tokens: Iterator[str], stand_ins: Table, site: str) -> tuple[str, str]:
    """Up to the closing parenthesis, which is returned with the keys that follow it."""
    piped, words, closing = "", list[str](), ""
    for token in tokens:
        if token[0] == ")":
            closing = token
            break
        if token == "|":
            piped, words = _command(words, piped, stand_ins, site), []
        elif token == "(":
            words.append("({}{}".format(*_pipeline(tokens, stand_ins, site)))
        else:
            name, dot, keys = token.partition(".")
            is_value = name in ("now", "uuidv4") and (words or dot)
            words.append(f"({_command([name], '', stand_ins, site)}){dot}{keys}" if is_value else token)
    return _command(words, piped, stand_ins, site), closing


def _command(words: list[str], piped: str, stand_ins: Table, site: str) -> str:
    name, *arguments = words or [""]
    arguments += [f"({piped})"] if piped else []
    pattern = stand_ins.get(name, "")
    fits = "<*>" in pattern or len(set(re.findall(r"<\d>", pattern))) == len(arguments)
    if not pattern or not fits:
        return " | ".join(filter(None, (piped, " ".join(words)))) + ("" if words else " |" * bool(piped))
    places = {f"<{index}>": one for index, one in enumerate(arguments)}
    places |= {"<*>": " ".join(arguments), "SITE": site, "NAME": name}
    return re.sub(r"<[\d*]>|SITE|NAME", lambda found: places[found[0]], pattern)
