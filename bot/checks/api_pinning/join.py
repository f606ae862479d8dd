"""Pairing rendered calls with the source lines that they come from, so that each is reported once."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from bot.checks.api_pinning import kubectl
from bot.checks.api_pinning.calls import Call, Target
from bot.checks.api_pinning.rendered import RenderedCalls, Where
from bot.checks.api_pinning.scan import Placed
from bot.checks.api_pinning.source_map import TEMPLATE
from bot.model.scenario import Scenario

# Helm fills in the first, and Flux may fill in the second.
_FILLED_IN = re.compile(rf"{TEMPLATE}|\$\{{\w+(?::?[=-][^}}]*)?\}}")


class Joined(NamedTuple):
    targets: dict[tuple[str, Placed], list[Target]]  # what renders give to calls that the source leaves open
    strays: list[tuple[Scenario, Where, Call]]  # rendered calls that no source line accounts for


def join(written: Iterable[tuple[str, Placed]], notes: Mapping[Scenario, RenderedCalls]) -> Joined:
    in_source: dict[tuple[str, str], set[str]] = defaultdict(set)
    unsettled = defaultdict(list)
    for path, placed in written:
        call = placed.call
        known = [target.name for target in call.targets if kubectl.is_known(target.name)]
        for name in known:
            in_source[call.verb, name].add(call.shape)
        if len(known) < len(call.targets):
            unsettled[call.verb].append((path, placed))

    joined = Joined(defaultdict(list), [])
    fitting: dict[str, list[tuple[str, Placed]]] = {}
    for scenario, seen in notes.items():
        for where, call in seen.calls:
            if call.shape not in fitting:
                found = [each for each in unsettled[call.verb] if _fits(each[1].call.shape, call.shape)]
                settled = (shape for target in call.targets for shape in in_source[call.verb, target.name])
                if found and any(_fits(shape, call.shape) and _tighter(shape, found) for shape in settled):
                    found = []
                fitting[call.shape] = found
            origins = [each for each in fitting[call.shape] if each[0] == where.source] or fitting[call.shape]
            targets = [t._replace(place=None) for t in call.targets if kubectl.is_known(t.name)]
            for origin in origins:
                joined.targets[origin] += targets
            targets = [target for target in targets if not in_source[call.verb, target.name]]
            if targets and not origins:
                joined.strays.append((scenario, where, call._replace(targets=tuple(targets))))
    return joined


def _tighter(shape: str, others: list[tuple[str, Placed]]) -> bool:
    fixed = len(_FILLED_IN.sub("", shape))
    return all(fixed > len(_FILLED_IN.sub("", placed.call.shape)) for _, placed in others)


def _fits(written: str, rendered: str) -> bool:
    first, *middle = _FILLED_IN.split(written)
    if not middle:
        return written == rendered
    *middle, last = middle
    position = len(first.rstrip())
    for part in middle:
        position = rendered.find(part.strip(), position)
        if position < 0:
            return False
        position += len(part.strip())
    return rendered.startswith(first.rstrip()) and rendered[position:].endswith(last.lstrip())
