"""The git refs that sources follow, so that a change to one can be rehearsed from the old ref to the new."""

from collections.abc import Iterator

from bot.deployers.argocd.repositories import own_sources
from bot.fetch.git_refs import GitRef
from bot.kube.objects import Ref, is_application, mapping_at, text_at
from bot.model.snapshot import Snapshot


def revisions(snapshot: Snapshot) -> Iterator[tuple[Ref, GitRef]]:
    """Of each GitRepository, and of each Application's sources in this repository together."""
    for ref, resource in snapshot.by_ref.items():
        spec = mapping_at(resource.body, "spec")
        if ref[:2] == ("source.toolkit.fluxcd.io", "GitRepository"):
            yield ref, GitRef(*(text_at(spec, "ref", name) for name in GitRef._fields))
        elif is_application(ref):
            own = own_sources(snapshot.children[ref]) if ref in snapshot.children else []
            names = {text_at(source, "targetRevision") or "HEAD" for source in own}
            yield from [(ref, GitRef(name=" ".join(sorted(names))))] if names else ()
