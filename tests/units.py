"""Flux units for test charts, written briefly."""

_API = {"Kustomization": "kustomize.toolkit.fluxcd.io/v1", "HelmRelease": "helm.toolkit.fluxcd.io/v2"}
_ELSEWHERE = {
    "Kustomization": ("prune: false", "sourceRef: {kind: GitRepository, name: elsewhere}"),
    "HelmRelease": ("chartRef: {kind: OCIRepository, name: elsewhere}",),
}


def unit(name, *depends_on, kind="Kustomization", namespace=None, spec=()):
    """One YAML document. A dependency is `name` or `namespace/name`.

    `spec` holds the lines that say what it applies. Without them, that is out of sight.
    """
    lines = ["---", f"apiVersion: {_API[kind]}", f"kind: {kind}", "metadata:", f"  name: {name}"]
    lines += [f"  namespace: {namespace}"] * bool(namespace)
    lines += ["spec:", "  interval: 10m", *(f"  {line}" for line in spec or _ELSEWHERE[kind]), "  dependsOn:"]
    for target in depends_on:
        where, _, called = target.rpartition("/")
        lines += [f"    - name: {called}", *[f"      namespace: {where}"] * bool(where)]
    return "\n".join(lines) + "\n"


def units(**depends_on):
    """Kustomizations, each with its dependencies as words; `_` in a name stands for `-`."""
    return "".join(unit(name.replace("_", "-"), *targets.split()) for name, targets in depends_on.items())


def from_repository(path):
    """The `spec` of a Kustomization that applies a folder of the repository."""
    return (f"path: {path}", "prune: true", "sourceRef: {kind: GitRepository, name: repo}")
