"""Putting a generator's parameters into an ApplicationSet's templates."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from bot.cluster.api import Api
from bot.deployers.context import Context
from bot.helm.inputs import ReleaseSpec
from bot.helm.renderer import Variant
from bot.kube import fields
from bot.kube.objects import Body, mapping_at, text_at
from bot.kustomize.inputs import OutOfSight
from bot.model.chart_file import loose_file
from bot.model.snapshot import Cluster, Release
from bot.plumbing.errors import BadInput
from bot.templates import stand_ins

_TAG = re.compile(r"\{\{(.*?)\}\}", re.DOTALL)
# Argo CD's own functions. The rest are sprig's, as Helm's are.
_FUNCTIONS = {"normalize": 'include "normalize" <0>', "slugify": 'include "slugify" (list <*>)'}
_OF_HELM = ("required", "tpl", "include", "lookup")
_FUNCTIONS |= dict.fromkeys(_OF_HELM, 'fail (first (list "Argo CD has no function NAME" <*>))')


@dataclass(frozen=True)
class Templating:
    spec: Body
    context: Context

    @property
    def is_go(self) -> bool:
        return self.spec.get("goTemplate") is True

    def filled(self, template: Any, parameters: Sequence[Body]) -> list[Any]:
        """Once for each set of parameters. Each text and key is a template of its own."""
        if not self.is_go:
            return [_each_text(template, partial(_replaced, one)) for one in parameters]
        texts = list(dict.fromkeys(text for text in _texts(template) if "{{" in text))
        rows = self._by_helm(texts, parameters) if texts and parameters else [[]] * len(parameters)
        results = (dict(zip(texts, row, strict=True)) for row in rows)
        return [_each_text(template, partial(_looked_up, one)) for one in results]

    def _by_helm(self, texts: list[str], parameters: Sequence[Body]) -> list[list[str]]:
        charts = self.context.charts
        assert charts
        defines = "".join(
            f'{{{{ define "text{number}" }}}}{stand_ins.rewritten(text, _FUNCTIONS)}{{{{ end }}}}'
            for number, text in enumerate(texts)
        )
        files = {
            "Chart.yaml": b"{apiVersion: v2, name: applicationset, version: 1.0.0}",
            "templates/_texts.tpl": defines.encode(errors="replace"),
            "templates/texts.yaml": Path(__file__).with_suffix(".tpl").read_bytes(),
        }
        given = loose_file(json.dumps({"texts": len(texts), "parameters": parameters}).encode())
        chart = charts.of_spec(
            ReleaseSpec("set", {name: loose_file(one) for name, one in files.items()}, (given,))
        )
        api = Api(Cluster(), chart.inputs.kube, (), (), blind=True)
        rendered = chart.render(Release("set", "default", 1), api, (), Variant(), runs_hooks=False)
        is_strict = "missingkey=error" in str(self.spec.get("goTemplateOptions"))
        if rendered.failure:
            cause = "its template fails: " + re.sub(
                r"(?s).*(executing \S+ |\.tpl:\d+\): )", "", rendered.failure.message
            )
            # Helm fails on a field of a missing key, where Argo CD by default goes on.
            raise OutOfSight(cause) if "nil pointer" in cause and not is_strict else BadInput(cause)
        data = mapping_at(fields.readable(rendered.objects[0].body), "data")
        rows = [
            [text_at(data, f"t{row}-{number}") for number in range(len(texts))]
            for row in range(len(parameters))
        ]
        if is_strict:
            for text, result in (pair for row in rows for pair in zip(texts, row, strict=True)):
                if "<no value>" in result and "index" not in text:
                    raise BadInput(f"a generator gives no value for {text[:80]}")
        return rows


def _replaced(parameters: Body, text: str) -> str:
    return _TAG.sub(
        lambda tag: text_at(parameters, name) if (name := tag[1].strip()) in parameters else tag[0], text
    )


def _looked_up(results: dict[str, str], text: str) -> str:
    return results.get(text, text)


def _texts(node: Any) -> Iterator[str]:
    for path, leaf in fields.leaves(node, enter=lambda _: False):
        yield from (text for text in (*path, leaf) if isinstance(text, str))


def _each_text(node: Any, fill: Callable[[str], str]) -> Any:
    if isinstance(node, dict):
        return {_each_text(name, fill): _each_text(value, fill) for name, value in node.items()}
    if isinstance(node, list):
        return [_each_text(item, fill) for item in node]
    return fill(node) if isinstance(node, str) else node
