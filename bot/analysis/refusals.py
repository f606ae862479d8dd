"""Why the API server would refuse an update."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bot.analysis import immutable
from bot.analysis.immutable import FieldChange, ImmutableField
from bot.analysis.updates import Update
from bot.kube import fields, kinds, quantities, validation, workloads
from bot.kube.fields import MISSING, FieldPath
from bot.kube.objects import Body, Ref, dig, is_kustomization, mapping_at
from bot.model.findings import Severity
from bot.model.snapshot import Snapshot

_SIZE = ("spec", "resources", "requests", "storage")
_IF_CLIENT_SIDE = "; if Helm 3 or Flux before 2.8 installed the release, set `apply: client` in .daytwo.yaml"
_WITHOUT_RESIZER = ("kubernetes.io/no-provisioner", "rancher.io/local-path")
_SCHEDULING = (
    "spec.nodeSelector",
    "spec.tolerations",
    "spec.affinity.nodeAffinity",
    "spec.schedulingGates",
    "metadata",
)


class Refusal(NamedTuple):
    field: FieldPath
    changes: Sequence[FieldChange]
    cause: str = "cannot change once the object exists"  # follows the field's name
    severity: Severity = "error"
    remedy: str | None = None


class Surroundings(NamedTuple):
    """What else in the cluster decides about an update."""

    definitions: Mapping[tuple[str, str, str], Body]  # CRDs, by cluster, group and kind
    classes: Mapping[Ref, Body]


def surroundings(snapshot: Snapshot) -> Surroundings:
    bodies = {**snapshot.before.objects}
    bodies |= {new.ref: new.body for new in snapshot.objects if new.role == "manifest"}
    definitions = {
        (ref.cluster, kind.group, kind.kind): body
        for ref, body in bodies.items()
        if (kind := kinds.of_crd(body))
    }
    return Surroundings(
        definitions, {ref: body for ref, body in bodies.items() if ref.kind == "StorageClass"}
    )


def refusals(update: Update, around: Surroundings, extra: Iterable[ImmutableField] = ()) -> Iterator[Refusal]:
    for refusal in _refusals(update, around, extra):
        sent = [
            one for one in refusal.changes if not any(immutable.is_within(one[0], at) for at in update.kept)
        ]
        if sent:
            yield refusal._replace(changes=sent)


def _refusals(
    update: Update, around: Surroundings, extra: Iterable[ImmutableField] = ()
) -> Iterator[Refusal]:
    ref = update.new.ref
    definition = around.definitions.get((ref.cluster, ref.group, ref.kind))
    by_schema = list(_custom(update, definition)) if definition else []
    yield from by_schema
    for rule in (*immutable.tabled(ref, update.kube), *extra):
        rule = _job(update, rule) if ref[:2] == ("batch", "Job") else rule
        if not rule.certain and (by_schema or update.live.get("apiVersion") != update.new.api_version):
            continue
        if changes := immutable.changes(rule, update.live, update.result):
            yield Refusal(rule.path, changes, severity="error" if rule.certain else "warning")
    if workloads.keeps_pods(update.new) and ref.group == "apps":
        yield from _unselected(update)
    if special := _RULES.get(ref[:2]):
        yield from special(update, around)


def _change(update: Update, *path: str) -> list[FieldChange]:
    return [(path, fields.get(update.live, path), fields.get(update.result, path))]


def _job(update: Update, rule: ImmutableField) -> ImmutableField:
    spec = mapping_at(update.result, "spec")
    if rule.path == ("spec", "template") and dig(update.live, "spec", "suspend") is True:
        return rule._replace(exceptions=tuple(map(fields.parse, _SCHEDULING)))
    elastic = spec.get("completionMode") == "Indexed" and spec.get("completions") == spec.get("parallelism")
    if rule.path == ("spec", "completions") and elastic and kinds.reached(update.kube, "1.27"):
        return rule._replace(exceptions=((),))
    return rule


def _unselected(update: Update) -> Iterator[Refusal]:
    """A selector cannot change, so the pods' labels must keep matching it."""
    selector, path = mapping_at(update.live, "spec", "selector"), ("spec", "template", "metadata", "labels")
    if selector != dig(update.result, "spec", "selector") or not update.old:
        return
    was, now = (workloads.selects(selector, workloads.pod_labels(side)) for side in (update.old, update.new))
    if was and not now:
        changes = immutable.changes(ImmutableField(path), update.live, update.result)
        yield Refusal(path, changes, "must still match the selector, which cannot change")


def _custom(update: Update, definition: Body) -> Iterator[Refusal]:
    """By the transition rules of a CRD. Those that freeze a field are told with the values that differ."""
    if (
        fields.is_same(update.written, update.new.body)
        or update.live.get("apiVersion") != update.new.api_version
    ):
        return
    version = kinds.crd_versions(definition).get(update.new.api_version.rpartition("/")[2])
    if not version:
        return
    schema = mapping_at(version, "schema")
    old, new = (immutable.with_schema_defaults(schema, body) for body in (update.live, update.result))
    frozen = dict(immutable.by_schema(schema, old, new))
    yield from (
        Refusal(path, changes, "cannot change, by a rule of its CRD") for path, changes in frozen.items()
    )
    of_any_object = validation.refusals(update.result, update.kube, definition)
    for one in validation.refusals(update.result, update.kube, definition, update.live):
        is_told = one in of_any_object or any(immutable.is_within(path, one.path) for path in frozen)
        if not is_told and not (one.when == "client-side" and update.server_side):
            changes = list(fields.differences(fields.get(old, one.path), fields.get(new, one.path), one.path))
            is_certain = one.when in ("always", "client-side")
            yield Refusal(
                one.path, changes, one.cause, "error" if is_certain else "warning", "keep to that rule"
            )


def _service(update: Update, _: Surroundings) -> Iterator[Refusal]:
    live, result = mapping_at(update.live, "spec"), mapping_at(update.result, "spec")
    if "ExternalName" in (live.get("type"), result.get("type")):
        return
    path = ("spec", "clusterIP")
    was, asked = dig(update.written, *path), dig(update.new.body, *path)
    change = [(path, MISSING if was is None else was, MISSING if asked is None else asked)]
    if live.get("clusterIP") != result.get("clusterIP"):
        yield Refusal(path, change, remedy="give the Service a new name, or leave its address as it is")
    elif live.get("clusterIP") == "None" and not asked and result.get("type") != "ClusterIP":
        yield Refusal(path, change, "stays None, which a NodePort or LoadBalancer cannot have")
    elif (
        not asked
        and not kinds.reached(update.kube, "1.22")
        and (was or (asked == "" and not update.server_side))
    ):
        cause = f"cannot be emptied on Kubernetes {update.kube}"
        yield Refusal(
            path, change, cause, remedy="keep the address, and leave the field out rather than empty"
        )
    elif was == "None" and not asked:
        cause = "stays None: the update is accepted, but the Service remains headless"
        yield Refusal(
            path, change, cause, "warning", "give the Service a new name, so that it gets an address"
        )
    family = ("spec", "ipFamilies", 0)
    was, asked = fields.get(update.written, family), fields.get(update.new.body, family)
    if MISSING not in (was, asked) and was != asked and live.get("clusterIP") != "None":
        yield Refusal(family, [(family, was, asked)])
    if live.get("type") == result.get("type") == "LoadBalancer":
        if live.get("loadBalancerClass") != result.get("loadBalancerClass"):
            yield Refusal(("spec", "loadBalancerClass"), _change(update, "spec", "loadBalancerClass"))
        local = live.get("externalTrafficPolicy") == result.get("externalTrafficPolicy") == "Local"
        if local and result.get("healthCheckNodePort") not in (None, live.get("healthCheckNodePort")):
            yield Refusal(("spec", "healthCheckNodePort"), _change(update, "spec", "healthCheckNodePort"))


def _erased_class(update: Update) -> Iterator[Refusal]:
    """The server gives such a claim the default class. A null, once written, then asks to remove it."""
    path = ("spec", "storageClassName")
    was, asked = fields.get(update.written, path), fields.get(update.new.body, path)
    named = dig(update.live, "metadata", "annotations", "volume.beta.kubernetes.io/storage-class")
    if (
        None in (was, asked)
        and named is None
        and dig(update.live, *path) is dig(update.result, *path) is None
    ):
        cause = "is null, which erases the default class that the cluster gave the claim"
        remedy = "leave the field out unless a class is given; a deployed claim needs its class written out"
        yield Refusal(path, [(path, was, asked)], cause, "warning", remedy)


def _claim(update: Update, around: Surroundings) -> Iterator[Refusal]:
    yield from _erased_class(update)
    for key, chooser in (
        ("volumeName", "the volume that it is bound to"),
        ("storageClassName", "the default class"),
    ):
        path = ("spec", key)
        was, asked = fields.get(update.written, path), fields.get(update.new.body, path)
        if fields.get(update.live, path) == fields.get(update.result, path):
            continue
        if was in (MISSING, None) and dig(update.result, *path) is not None:
            yield Refusal(path, [(path, MISSING, asked)], f"is refused unless it names {chooser}", "warning")
        elif key == "volumeName" and "volumeName" in mapping_at(update.live, "spec"):
            remedy = None if was and asked else "leave the field out, so that the claim keeps its volume"
            yield Refusal(path, [(path, was, asked)], "cannot change once the claim is bound", remedy=remedy)

    old, new = (quantities.amount(dig(body, *_SIZE)) for body in (update.live, update.result))
    name = str(dig(update.live, "spec", "storageClassName"))
    storage = around.classes.get(Ref("storage.k8s.io", "StorageClass", "", name, update.new.ref.cluster))
    if old and new and new < old:
        yield Refusal(_SIZE, _change(update, *_SIZE), "cannot shrink", remedy="keep the size")
    elif (
        old
        and new
        and new > old
        and (name == "" or (storage and storage.get("allowVolumeExpansion") is not True))
    ):
        remedy = "set allowVolumeExpansion on the StorageClass in an earlier release, or keep the size"
        yield Refusal(
            _SIZE, _change(update, *_SIZE), "cannot grow: its class allows no expansion", remedy=remedy
        )
    elif old and new and new > old and _is_static(update, storage):
        remedy = "keep the size, or enlarge the volume by hand and have this waived"
        cause = "grows, but nothing may be there to resize its volume"
        yield Refusal(_SIZE, _change(update, *_SIZE), cause, "warning", remedy)


def _is_static(update: Update, storage: Body | None) -> bool:
    """Whether a claim's volume was made by hand, or by a provisioner that has no resizer."""
    if storage:
        return storage.get("provisioner") in _WITHOUT_RESIZER
    return any(dig(update.new.body, "spec", key) for key in ("volumeName", "selector"))


def _marked_immutable(update: Update, _: Surroundings) -> Iterator[Refusal]:
    if update.live.get("immutable") is not True:
        return
    remedy = "put a hash of the content in the object's name, so that new content is a new object"
    for key in ("data", "binaryData", "immutable"):
        if changes := immutable.changes(ImmutableField((key,)), update.live, update.result):
            yield Refusal(
                (key,), changes, "cannot change, since the object is marked immutable", remedy=remedy
            )


def _definition(update: Update, _: Surroundings) -> Iterator[Refusal]:
    was, now = (kinds.crd_versions(body) for body in (update.live, update.result))
    if now and any(version.get("storage") and name not in now for name, version in was.items()):
        path = ("spec", "versions")
        yield Refusal(
            path,
            [(path, list(was), list(now))],
            "drops the version that objects are stored in",
            remedy="keep that version, with `storage: false`, until it has left status.storedVersions",
        )


def _deployment(update: Update, _: Surroundings) -> Iterator[Refusal]:
    # A client's patch clears the defaults beside `type`; server-side apply leaves what nobody wrote.
    applier = update.new.applier
    if update.server_side and _leaves_rolling(update, "strategy", "Recreate"):
        yield Refusal(
            ("spec", "strategy"),
            _change(update, "spec", "strategy", "type"),
            "keeps its defaulted rollingUpdate under server-side apply, which Recreate forbids",
            remedy="write out spec.strategy.rollingUpdate first, and turn to Recreate a release later"
            + (_IF_CLIENT_SIDE if not (applier and is_kustomization(applier)) else ""),
        )


def _stateful_set(update: Update, _: Surroundings) -> Iterator[Refusal]:
    cleared = (
        "rollingUpdate" in mapping_at(update.new.body, "spec", "updateStrategy") and not update.server_side
    )
    if not cleared and _leaves_rolling(update, "updateStrategy", "OnDelete"):
        yield Refusal(
            ("spec", "updateStrategy"),
            _change(update, "spec", "updateStrategy", "type"),
            "keeps its defaulted rollingUpdate, which OnDelete forbids",
            remedy="write out spec.updateStrategy.rollingUpdate first, and turn to OnDelete a release later",
        )


def _leaves_rolling(update: Update, key: str, wanted: str) -> bool:
    return (
        dig(update.new.body, "spec", key, "type") == wanted != dig(update.live, "spec", key, "type")
        and bool(dig(update.live, "spec", key, "rollingUpdate"))
        and not dig(update.written, "spec", key, "rollingUpdate")
    )


def _storage_class(update: Update, _: Surroundings) -> Iterator[Refusal]:
    # The server stores an empty mapping as none, and then takes the two to differ.
    if update.new.body.get("parameters") == {} and "parameters" not in update.live:
        path = ("parameters",)
        yield Refusal(
            path, [(path, MISSING, {})], "counts as changed when empty", remedy="leave the field out"
        )


_RULES: dict[tuple[str, ...], Callable[[Update, Surroundings], Iterator[Refusal]]] = {
    ("", "ConfigMap"): _marked_immutable,
    ("", "PersistentVolumeClaim"): _claim,
    ("", "Secret"): _marked_immutable,
    ("", "Service"): _service,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _definition,
    ("apps", "Deployment"): _deployment,
    ("apps", "StatefulSet"): _stateful_set,
    ("storage.k8s.io", "StorageClass"): _storage_class,
}
