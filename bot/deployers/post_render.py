"""What a deployer does to a chart's objects between Helm and the cluster."""

import json
from collections.abc import Sequence
from dataclasses import replace

from bot.deployers.context import Context
from bot.kube import kinds
from bot.kube.objects import Body, Resource, mapping_at
from bot.kustomize.build import build
from bot.kustomize.inputs import BuildInputs

_PLACE = "daytwo.invalid/place"  # follows an object through patches that rename it


def patched(objects: Sequence[Resource], settings: Body, context: Context) -> list[Resource]:
    """Through the real kustomize, which takes one object of each name. BadInput if it refuses."""
    places = {one.ref: index for index, one in reversed(list(enumerate(objects))) if one.role != "crds"}
    marked = (
        with_metadata(objects[index].body, {"annotations": {_PLACE: str(index)}}) for index in places.values()
    )
    text = "".join(f"---\n{json.dumps(body, ensure_ascii=False)}\n" for body in marked)
    inputs = BuildInputs(".", {".": {"resources": ["./rendered.yaml"]}}, written={"rendered.yaml": text})
    found = {
        index: one for index, one in enumerate(objects) if places.get(one.ref) != index or one.role == "crds"
    }
    by_name = {(ref.kind, ref.name): index for ref, index in places.items()}
    if places:
        for built in build(context.tree, inputs, settings, context.cache):
            metadata = dict(mapping_at(built.body, "metadata"))
            annotations = dict(metadata.pop("annotations", None) or {})
            # A patch may have replaced all the annotations.
            index = annotations.pop(
                _PLACE, by_name.get((str(built.body.get("kind")), str(metadata.get("name"))))
            )
            if index is not None:
                old = objects[int(index)]
                body = built.body | {
                    "metadata": metadata | ({"annotations": annotations} if annotations else {})
                }
                ref = kinds.ref_of(body, old.ref.namespace, cluster=old.ref.cluster)
                ref = ref if old.ref.namespace else ref._replace(namespace="")
                found[int(index)] = replace(old, ref=ref, body=body)
    return [found[index] for index in sorted(found)]


def with_metadata(body: Body, common: Body) -> Body:
    """With those `labels` and `annotations` added to its own."""
    added = {
        part: mapping_at(body, "metadata", part) | given
        for part in ("labels", "annotations")
        if (given := mapping_at(common, part))
    }
    return body | {"metadata": mapping_at(body, "metadata") | added} if added else body
