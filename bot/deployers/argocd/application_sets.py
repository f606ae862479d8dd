"""Argo CD's ApplicationSet controller: from generators to Applications."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from bot.deployers.argocd.generators import MADE_UP, Generators, kind_of
from bot.deployers.argocd.repositories import folder_of, sources_of
from bot.deployers.argocd.rules import APPLICATION_SET, FINALIZER
from bot.deployers.argocd.templating import Templating
from bot.deployers.building import failure_of
from bot.deployers.context import Context
from bot.helm import values
from bot.kube import documents
from bot.kube.objects import Body, Ref, Resource, dig, is_application_set, mapping_at, mappings_at, text_at
from bot.kustomize.inputs import OutOfSight
from bot.kustomize.reach import reach
from bot.model.snapshot import Failure, Node, most_severe
from bot.plumbing.errors import BadInput
from bot.project.manifests import generated_folders


class ApplicationSets:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._waiting: list[Resource] = []

    def watches(self, ref: Ref) -> bool:
        return is_application_set(ref)

    def add(self, owners: Sequence[Resource]) -> None:
        self._waiting += owners

    def reconcile(self) -> list[Node]:
        owners, self._waiting = self._waiting, []
        return [self._apply(owner) for owner in owners]

    def _apply(self, owner: Resource) -> Node:
        spec = mapping_at(owner.body, "spec")
        templating = Templating(spec, self._context)
        generators = Generators(owner, templating)
        objects: list[Resource] = []
        failures = []
        for generator in mappings_at(spec, "generators"):
            try:
                objects += (
                    _application(owner, one) for one in self._generated(templating, generators, generator)
                )
            except (BadInput, OutOfSight) as error:
                failures.append(failure := failure_of(error))
                failures[-1] = failure._replace(is_partial=not failure.is_certain)
        if twice := [name for name, count in Counter(one.ref.name for one in objects).items() if count > 1]:
            failures.append(Failure(f"it generates two Applications that are named {twice[0]}"))
            objects = list({one.ref: one for one in objects}.values())
        unseen = any(not failure.is_skipped for failure in failures)
        inputs = reach(self._context.tree, generated_folders(spec) if unseen else ()) | generators.inputs
        return Node(APPLICATION_SET, owner, tuple(objects), failure=most_severe(failures), inputs=inputs)

    def _generated(self, templating: Templating, generators: Generators, generator: Body) -> Iterator[Body]:
        spec, parameters = templating.spec, generators.parameters(generator)
        # What an API client writes out for a template that is not set must not replace anything.
        template = values.merged(
            [spec.get("template"), _without_blanks(dig(generator, kind_of(generator), "template"))]
        )
        filled = templating.filled([template, text_at(spec, "templatePatch")], parameters)
        for given, (body, patch) in zip(parameters, filled, strict=True):
            try:
                body = values.merged([body, documents.load(patch)])
            except BadInput as error:
                raise BadInput(f"its templatePatch gives no YAML: {error}") from None
            folders = map(folder_of, sources_of(mapping_at(body, "spec")))
            if MADE_UP not in given or all(map(self._context.tree.is_folder, folders)):
                yield body


def _without_blanks(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    return {name: kept for name, value in given.items() if (kept := _without_blanks(value))}


def _application(owner: Resource, template: Body) -> Resource:
    metadata = mapping_at(template, "metadata") | {"namespace": owner.ref.namespace}
    if not metadata.get("finalizers") and not dig(
        owner.body, "spec", "syncPolicy", "preserveResourcesOnDeletion"
    ):
        metadata["finalizers"] = [FINALIZER]
    body = {"apiVersion": owner.api_version, "kind": "Application", "metadata": metadata}
    ref = owner.ref._replace(kind="Application", name=text_at(metadata, "name"))
    return Resource(
        ref, body | {"spec": mapping_at(template, "spec")}, source=owner.source, applier=owner.ref
    )
