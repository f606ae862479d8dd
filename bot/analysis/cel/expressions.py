"""CEL conditions: checking them, evaluating them within bounds, and wording what goes wrong."""

import atexit
import json
import os
import re
import signal
import subprocess
import sys
import threading
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bot.kube.objects import Body
from bot.plumbing import faults, limits
from bot.plumbing.errors import BadInput, MachineFault
from bot.plumbing.phrases import hint, quoted
from bot.plumbing.programs import OverLimit

WHEN = ("objects", "scenario")
ASSERT = ("object", "oldObject", "objects", "scenario", "step")

SECONDS = 20  # of processor time, for one expression on all the objects of one step

# What other languages, Helm's templates among them, would lead one to write.
_FOREIGN = (
    (r"\{\{", "a policy is no template"),
    (r"(?<![.\w])and\b", "write && for and"),
    (r"(?<![.\w])or\b", "write || for or"),
    (r"(?<![.\w])not\b", "write ! for not, as in !(a in b)"),
    (r"(?<![=!<>])=(?![=~])", "write == to compare"),
    (r"=~", 'write text.matches("pattern")'),
    (r"\.\w+(-[A-Za-z]|[.\w]*/[A-Za-z])", 'write a key that holds - or / like ["a-b"]'),
)

# How the evaluator ends when an expression takes too much time, memory or stack.
_AT_LIMIT = (-signal.SIGPROF, -signal.SIGABRT, -signal.SIGSEGV)

_asking = threading.Lock()


class Bindings(NamedTuple):
    """Variables, encoded once for all the expressions that read them."""

    evaluations: int
    text: str


def mentioned(source: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", source)).intersection(ASSERT)


def validate(source: str, variables: tuple[str, ...]) -> Iterator[str]:
    """Why an expression does not compile to a condition."""
    try:
        problem = _ask({"source": source, "variables": variables})
    except BadInput as error:
        yield f"the expression {error}"
        return
    if problem is None:
        return
    placed = re.search(r"<input>:(\d+):(\d+): (?:Syntax error: )?(.*)", problem)
    if not placed:
        yield f"the expression {_plain(problem, source)}"
    elif unknown := re.match(r"undeclared reference to '(\w+)", placed[3]):
        is_call = re.search(rf"\b{unknown[1]}\(", source)
        name = quoted(unknown[1])
        advice = _foreign(source) or ("" if is_call else hint(unknown[1], variables))
        yield f"unknown {'function' if is_call else 'variable'} {name}{advice}"
    else:
        line = f"line {placed[1]}, " if "\n" in source.strip() else ""
        odd = next((character for character in source if not character.isascii()), None)
        culprit = f" ({unicodedata.name(odd, odd).lower()}?)" if odd and "character" in placed[3] else ""
        yield f"not valid CEL at {line}column {placed[2]}: {placed[3]}{culprit}{_foreign(source)}"


def _foreign(source: str) -> str:
    code = re.sub(r""""(\\.|[^"\\])*+"|'(\\.|[^'\\])*+'""", '""', source[:2000])
    return next((f"; {advice}" for sign, advice in _FOREIGN if re.search(sign, code)), "")


def inputs(
    read: Collection[str],
    pairs: Sequence[tuple[Body | None, Body | None]],
    objects: Sequence[Body],
    **names: str,
) -> Bindings:
    """For one evaluation per `object` and `oldObject`, with only the variables that are read."""
    data: dict[str, Any] = {
        name: value for name, value in {"objects": objects, **names}.items() if name in read
    }
    if "object" in read:
        data["_new"] = [new for new, _ in pairs]
    if "oldObject" in read:
        data["_old"] = [old for _, old in pairs]
    return Bindings(len(pairs), json.dumps(data))


def evaluate(source: str, given: Bindings) -> list[bool | str]:
    """True, false, or why neither, for each evaluation. BadInput if it passes a bound."""
    outcomes = _ask({"source": source, "count": given.evaluations}, given.text)
    return [outcome if isinstance(outcome, bool) else _plain(outcome, source) for outcome in outcomes]


def _plain(error: str, source: str) -> str:
    """The runtime's words, less any that come from the data, which may be a Secret's."""
    text = re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", error)
    if missing := re.fullmatch(r'Key not found in map : "(.*)"', text):
        return f"reads {quoted(missing[1]) if missing[1] in source else 'a key'}, which is absent"
    if mismatch := re.match(r"No matching overloads found : (.*)", text):
        return f"applies an operator or function to the wrong types: {mismatch[1]}"
    if text.startswith("Applying SELECT"):
        return "reads a field of null, or of something else that has no fields"
    if text.startswith("Iteration budget"):
        return "loops more than 10,000 times"
    return text if text.startswith("gives ") else "fails: " + re.split("[:'\"]", text)[0].strip()


@cache
def _evaluator(owner: int) -> subprocess.Popen[bytes]:
    """One for each process, since a forked worker must not share its parent's pipes."""
    process = subprocess.Popen(
        [sys.executable, "-m", "bot.analysis.cel.evaluator"],
        cwd=Path(__file__).parents[3],  # never the repository under review, which could hold a `bot`
        env={name: value for name, value in os.environ.items() if name.startswith(("PYTHON", "LD_"))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )
    atexit.register(_end, process)
    return process


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


def _ask(request: dict[str, Any], data: str = "") -> Any:
    seconds = min(SECONDS, limits.program_seconds())
    message = f"{json.dumps(request | {'seconds': seconds})}\n{data}\n".encode()
    return faults.retried(lambda: _exchange(message, seconds))


def _exchange(message: bytes, seconds: int) -> Any:
    with _asking:
        if _evaluator(os.getpid()).poll() is not None:  # ended while idle, which is no expression's fault
            _evaluator.cache_clear()
        process = _evaluator(os.getpid())
        assert process.stdin and process.stdout
        answer = b""
        try:
            with faults.interruptible(process), suppress(BrokenPipeError):
                process.stdin.write(message)
                process.stdin.flush()
                answer = process.stdout.readline()
        finally:
            if not answer.endswith(b"\n"):
                _evaluator.cache_clear()
                _end(process)
    if answer.endswith(b"\n"):
        return json.loads(answer)
    if process.returncode in _AT_LIMIT:
        raise OverLimit(f"was stopped: it may take {seconds} s and {limits.PROGRAM_MEMORY // limits.MB} MB")
    raise MachineFault(f"the process that evaluates CEL ended with status {process.returncode}")
