"""The process that compiles and evaluates CEL, one JSON request and one JSON answer a line.

A merge request can propose an expression, and the runtime bounds only its loops. Nothing interrupts
native code, so time and memory are bounded by letting this process die.
"""

import json
import os
import resource
import signal
import sys
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_lists, ext_math, ext_optional, ext_strings

from bot.analysis.cel import library
from bot.plumbing import limits

# The runtime converts a variable whole, once per activation. So one activation holds all the objects,
# and each evaluation asks which of them it is about.
_AROUND = "cel.bind(object, _new[_index()], cel.bind(oldObject, _old[_index()], (\n{}\n)))"
_index = [0]


@cache
def _environment(variables: tuple[str, ...]) -> Any:
    anything = cel.Type.List(cel.Type.DYN)
    types = {"objects": anything, "scenario": cel.Type.STRING, "step": cel.Type.STRING}
    index = cel.Overload("_index", return_type=cel.Type.INT, parameters=[], impl=lambda: _index[0])
    return cel.NewEnv(
        variables={name: types.get(name, cel.Type.DYN) for name in variables},
        functions=library.functions()
        + ([cel.FunctionDecl("_index", [index])] if "_new" in variables else []),
        extensions=[
            ext_bindings.ExtBindings(),
            ext_encoders.ExtEncoders(),
            ext_lists.ExtLists(),
            ext_math.ExtMath(),
            ext_optional.ExtOptional(),
            ext_strings.ExtStrings(),
        ],
    )


def _inner() -> Any:
    return _environment(("_new", "_old", "objects", "scenario", "step"))


@lru_cache(maxsize=256)
def _program(source: str) -> Any:
    return _inner().compile(_AROUND.format(source))


@lru_cache(maxsize=4)
def _activation(data: str) -> Any:
    """Values as an API server would read them: a null field is absent, a huge number is a float."""
    values = json.loads(
        data,
        object_pairs_hook=lambda pairs: {key: value for key, value in pairs if value is not None},
        parse_int=lambda digits: int(digits) if abs(int(digits)) < 2**63 else float(digits),
    )
    return _inner().Activation(values)


def _problem(source: str, variables: list[str]) -> str | None:
    try:
        gives = _environment(tuple(variables)).compile(source).return_type()
        _program(source)
    except RuntimeError as error:
        return str(error)
    if gives in (cel.Type.BOOL, cel.Type.DYN):
        return None
    return f"gives {gives.name().lower()}, not true or false"


def _outcome(source: str, activation: Any, index: int) -> bool | str:
    _index[0] = index
    try:
        result = _program(source).eval(activation)
    except RuntimeError as error:
        return str(error)
    kind = result.type()
    if kind == cel.Type.BOOL:
        return bool(result.value())
    if kind == cel.Type.ERROR:
        return str(result.value())
    return f"gives {kind.name().lower()}, not true or false"


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # macOS refuses; elsewhere a lower limit is in force already
        resource.setrlimit(resource.RLIMIT_DATA, (limits.PROGRAM_MEMORY, limits.PROGRAM_MEMORY))
    for line in sys.stdin:
        request, data = json.loads(line), next(sys.stdin)
        signal.setitimer(signal.ITIMER_PROF, request["seconds"])
        answer: Any
        if "variables" in request:
            answer = _problem(request["source"], request["variables"])
        else:
            activation = _activation(data)
            answer = [_outcome(request["source"], activation, index) for index in range(request["count"])]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    try:
        main()
    except MemoryError:
        os.abort()  # as native code does, so that the parent can tell the limit from any other failure
