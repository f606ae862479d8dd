"""The nodes below a scenario's root that were not rendered whole, and whether the change touches them."""

from collections.abc import Iterator
from dataclasses import replace

from bot.checks import Change, renders
from bot.deployers.flux.units import source_of
from bot.deployers.modelled import unmodelled_changes
from bot.git.tree import changed_files, digest_of
from bot.kube import fields
from bot.kube.objects import Ref, mapping_at
from bot.model.findings import Occurrence, Pointer, Severity, in_file
from bot.model.snapshot import Failure, Node, Snapshot
from bot.model.steps import INSTALL
from bot.plumbing.cache import key
from bot.project.deployable import is_reached

# Fingerprints hold a digest of a Kustomization's spec without these.
_TIMING = {"dependsOn", "interval", "retryInterval", "timeout", "wait", "healthChecks", "healthCheckExprs"}


def failure_of(node: Node) -> Failure | None:
    return None if node.is_skipped else node.failure


def gaps(change: Change) -> Iterator[Occurrence]:
    install, upgrade = change.head.get("install"), change.head.get("upgrade")
    if not install:
        return
    before = change.base.get("install") if change.base and not change.adds_scenario else None
    earlier_upgrade = change.base.get("upgrade") if change.base and before else None
    seen = set()
    for snapshot in filter(None, (install, upgrade, before)):
        for id, node in snapshot.children.items():
            if not (failure := failure_of(node)) or id in seen:
                continue
            seen.add(id)
            old, new = before.children.get(id) if before else None, install.children.get(id)
            if not (old or new) and earlier_upgrade:  # only a later release has it, as by its revision
                old, new = earlier_upgrade.children.get(id), node
            found = _gap(change, snapshot, node, failure, at_base=snapshot is before)
            # Asked with no base too, so that a cached result depends on the node's files.
            is_touched = _is_touched(change, old, new)
            if not change.base:
                yield found
            elif is_touched:
                pointer = _edited(new, old) if new else Pointer(removed=True)
                yield replace(
                    found, severity=_severity(failure, snapshot is before), is_old=False, pointer=pointer
                )
            elif snapshot is not before:
                yield replace(found, is_old=True)
    yield from _encrypted(change, install)
    yield from _unmodelled(install, before) if before else ()


def _unmodelled(install: Snapshot, before: Snapshot) -> Iterator[Occurrence]:
    for ref, new in install.by_ref.items():
        old = before.by_ref.get(ref)
        for path in dict.fromkeys(unmodelled_changes(old.body if old else {}, new)):
            what = f"{fields.spell(path)} of {ref}"
            yield Occurrence("unmodelled", "warning", INSTALL, field=path, unchecked=what, is_old=False).on(
                new
            )


def is_altered(old: Node | None, new: Node | None) -> bool:
    return not (old and new and fields.is_same(old.asked, new.asked))


def _is_touched(change: Change, old: Node | None, new: Node | None) -> bool:
    base, head = change.base_files or change.head_files, change.head_files
    inputs = frozenset(path for node in (old, new) if node for path in node.inputs)
    changed = {path for path in inputs if digest_of(base, path) != digest_of(head, path)}
    for folder in (path for path in inputs if head.is_folder(path) or base.is_folder(path)):
        changed |= changed_files(base, head, folder)
    return any(is_reached(head, path, inputs) for path in changed) or is_altered(old, new)


def _severity(failure: Failure, at_base: bool) -> Severity:
    """A warning if nobody could have checked it: a base that is broken has no upgrade to rehearse."""
    return "warning" if failure.is_unknowable or (at_base and failure.is_certain) else "error"


def _gap(change: Change, snapshot: Snapshot, node: Node, failure: Failure, at_base: bool) -> Occurrence:
    assert node.id
    cause = renders.cause_of(failure._replace(message=change.head.redactor.text(failure.message)))
    evidence = {
        "each": f"{node.id}: {'at the base, ' * at_base}{cause}",
        "remedy": failure.remedy,
        "at_base": at_base,
    }
    step = INSTALL if at_base else snapshot.step.id
    found = Occurrence(
        "unbuilt", "warning", step, node.id, evidence=evidence, location=in_file(node.source), together=True
    )
    if node.deployer.runs_helm:
        return replace(found, code="unreleased", release=node.id, unchecked=str(node.id))
    return replace(found, key=_spec_digest(change, snapshot, node.id), unchecked=str(node.id))


def _spec_digest(change: Change, snapshot: Snapshot, id: Ref) -> str:
    unit = snapshot.by_ref.get(id)
    source = snapshot.by_ref.get(source_of(unit)) if unit else None
    specs = [mapping_at(one.body, "spec") for one in (unit, source) if one]
    asked = repr([[item for item in sorted(spec.items()) if item[0] not in _TIMING] for spec in specs])
    return key(change.head.names.stable(asked))[:12]


def _encrypted(change: Change, install: Snapshot) -> Iterator[Occurrence]:
    for one in install.objects:
        path = one.source if "sops" in one.body and not install.node_of(one).release else None
        if path and digest_of(change.base_files or change.head_files, path) != digest_of(
            change.head_files, path
        ):
            found = Occurrence(
                "encrypted", "warning", INSTALL, key="encrypted", unchecked=f"the values of {one.ref}"
            )
            yield found.on(one)


def _edited(node: Node, old: Node | None) -> Pointer:
    """The version of a release, if the change edits that, and else the first field that it adds or edits."""
    if not old or not old.owner or not node.owner:
        return Pointer()
    was, now = (one.request.version_at if one.request else None for one in (old, node))
    if was and now and fields.get(was[0].body, was[1]) != fields.get(now[0].body, now[1]):
        return Pointer(now[1], object=now[0].ref)
    # A field also changes when a patch stops setting it, and then its line is not the edited one.
    changed = sorted(
        fields.differences(old.owner.body, node.owner.body), key=lambda one: one[1] is not fields.MISSING
    )
    return Pointer(changed[0][0] if changed else ())
