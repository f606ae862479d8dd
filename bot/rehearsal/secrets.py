"""Finding the secrets that a scenario's rehearsals hold, so that no report shows them."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache

from bot.helm import values
from bot.kube import fields
from bot.kube.objects import Body, data_of, is_secret
from bot.kube.redaction import Redactor, as_secret
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import STEPS
from bot.plumbing.errors import BadInput
from bot.plumbing.memoize import by_content
from bot.rehearsal.rehearser import Rehearser

_DEFAULTS = re.compile(r"(charts/[^/]+/)*values\.yaml")
_defaults = lru_cache(maxsize=16)(values.of_file)  # the scenarios of a chart all read the same


def redacted(sides: Mapping[str, Rehearser], rehearsals: Mapping[str, Rehearsal]) -> dict[str, Rehearsal]:
    """With one redactor for all sides, and Helm's errors redacted before any check cuts them."""
    bodies = {mark: body for name, one in rehearsals.items() for mark, body in _bodies(sides[name], one)}
    redactor = Redactor.of(bodies.values(), STEPS, {one.redactor for one in rehearsals.values()})
    found = {}
    for name, rehearsal in rehearsals.items():
        renders = dict(rehearsal.snapshots)
        for step, snapshot in renders.items():
            if failure := snapshot.failure:
                failure = failure._replace(
                    message=redactor.text(failure.message), excerpt=redactor.text(failure.excerpt)
                )
                renders[step] = replace(snapshot, root=replace(snapshot.root, failure=failure))
        no_start = {
            step: failure._replace(message=redactor.text(failure.message))
            for step, failure in rehearsal.no_start.items()
        }
        found[name] = replace(rehearsal, snapshots=renders, no_start=no_start, redactor=redactor)
    return found


def _bodies(rehearser: Rehearser, rehearsal: Rehearsal) -> Iterator[tuple[object, Body]]:
    """All that a secret could be copied from, each with a mark that its repeats in other steps share."""
    for snapshot in rehearsal.snapshots.values():
        is_aside = (
            snapshot.failure or snapshot.step.probes or snapshot.step.twin
        )  # not worth a kustomize build
        yield from ((one.text or id(one.body), one.body) for one in snapshot.rendered)
        yield from ((id(one.body), one.body) for one in (() if is_aside else snapshot.below))
        yield from () if is_aside else _from_secrets(snapshot)
        yield from ((id(body), body) for ref, body in snapshot.before.objects.items() if is_secret(ref))
    with suppress(BadInput):
        yield from (_opened(one.body) for one in rehearser.fixtures() if is_secret(one.ref))
    with suppress(BadInput):
        files = (
            file.read() for path, file in rehearser.chart().inputs.files.items() if _DEFAULTS.fullmatch(path)
        )
        yield from ((content, _defaults(content)) for content in files)
        yield rehearser, rehearser.chart().given_values
        yield from ((id(one.body), one.body) for one in rehearser.fixtures())


def _from_secrets(snapshot: Snapshot) -> Iterator[tuple[object, Body]]:
    """Every value in a Secret that somebody wrote, or that a release takes values from.

    Not so in any other that a chart renders: it may be a copy of all the chart's values.
    """
    for node in (snapshot.root, *snapshot.children.values()):
        if not node.release:
            yield from (_opened(one.body) for one in node.objects if is_secret(one.ref))
        if node.request:
            for layer in node.request.layers:
                if layer.holder and is_secret(layer.holder.ref):
                    yield _opened(layer.holder.body)


def _opened(secret: Body) -> tuple[object, Body]:
    return ("opened", id(secret)), _values_of(secret)


@by_content
def _values_of(secret: Body) -> Body:
    return as_secret(data_of(fields.readable(secret)))
