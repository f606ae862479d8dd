"""Rules that compare the fields of Services, Ingresses, Secrets, roles and CRDs."""

from bot.kube import sizes
from bot.kube.formats import FORMATS
from bot.kube.objects import Body, dig, mapping_at, mappings_at
from bot.kube.validation.refusal import Refusal, Refusals, Rule, repeats

_RBAC = "rbac.authorization.k8s.io"
_SECRET_KEYS = {
    "kubernetes.io/tls": ("tls.crt", "tls.key"),
    "kubernetes.io/dockerconfigjson": (".dockerconfigjson",),
    "kubernetes.io/dockercfg": (".dockercfg",),
    "kubernetes.io/ssh-auth": ("ssh-privatekey",),
}


def _metadata(metadata: Body) -> Refusals:
    annotations = mapping_at(metadata, "annotations")
    if sum(len(key) + len(text or "") for key, text in annotations.items()) > sizes.ANNOTATIONS:
        yield Refusal(("annotations",), "may hold at most 256 KiB")


def _service(spec: Body) -> Refusals:
    kind, headless = spec.get("type") or "ClusterIP", spec.get("clusterIP") == "None"
    if headless and kind in ("NodePort", "LoadBalancer"):
        yield Refusal(("clusterIP",), f"may not be None in a Service of type {kind}")
    if kind == "ExternalName" and not spec.get("externalName"):
        yield Refusal(("externalName",), "is required in an ExternalName Service")
    if kind == "ExternalName" and spec.get("clusterIP"):
        yield Refusal(("clusterIP",), "may not be set in an ExternalName Service")
    if not spec.get("ports") and not headless and kind != "ExternalName":
        yield Refusal(("ports",), "is required unless the Service is headless")
    if spec.get("externalTrafficPolicy") and kind == "ClusterIP" and not spec.get("externalIPs"):
        yield Refusal(("externalTrafficPolicy",), "may not be set in a ClusterIP Service")
    for field in ("loadBalancerSourceRanges", "loadBalancerClass", "allocateLoadBalancerNodePorts"):
        if kind != "LoadBalancer" and spec.get(field) not in (None, "", []):
            yield Refusal((field,), "may be set only in a LoadBalancer Service")
    yield from _service_ports(spec, kind)


def _service_ports(spec: Body, kind: str) -> Refusals:
    yield from repeats(spec, "ports", "name")
    ports, seen = mappings_at(spec, "ports"), set()
    for index, port in enumerate(ports):
        if len(ports) > 1 and not port.get("name"):
            yield Refusal(("ports", index, "name"), "is required when there are several ports")
        if port.get("nodePort") and kind == "ClusterIP":
            yield Refusal(("ports", index, "nodePort"), "may not be set in a ClusterIP Service")
        for field in filter(port.get, ("port", "nodePort")):
            identity = field, port[field], port.get("protocol") or "TCP"
            if identity in seen:
                yield Refusal(("ports", index, field), "must be unique for its protocol")
            seen.add(identity)


def _ingress(spec: Body) -> Refusals:
    if not spec.get("rules") and spec.get("defaultBackend") is None:
        yield Refusal(("rules",), "is required when there is no defaultBackend")
    for index, rule in enumerate(mappings_at(spec, "rules")):
        if FORMATS["ip"].fits(rule.get("host") or ""):
            yield Refusal(("rules", index, "host"), "must be a name, not an IP address")


def _ingress_path(path: Body) -> Refusals:
    if path.get("pathType") in ("Exact", "Prefix") and not path.get("path"):
        yield Refusal(("path",), "is required with the types Exact and Prefix")


def _peer(peer: Body) -> Refusals:
    selects = any(peer.get(field) is not None for field in ("podSelector", "namespaceSelector"))
    if selects == (peer.get("ipBlock") is not None):
        yield Refusal((), "must have either selectors or an ipBlock")


def _config_map(body: Body) -> Refusals:
    data = mapping_at(body, "data")
    for key in filter(data.__contains__, mapping_at(body, "binaryData")):
        yield Refusal(("binaryData", key), "is also a key of data")
    if sum(len(text or "") for text in data.values()) > sizes.DATA:
        yield Refusal(("data",), "may hold at most 1 MiB")


def _secret(body: Body) -> Refusals:
    data, plain = mapping_at(body, "data"), mapping_at(body, "stringData")
    for key in _SECRET_KEYS.get(body.get("type") or "", ()):
        if key not in data and key not in plain:
            yield Refusal(("data", key), "is required in a Secret of this type")
    account = dig(body, "metadata", "annotations", "kubernetes.io/service-account.name")
    if body.get("type") == "kubernetes.io/service-account-token" and not account:
        yield Refusal(("metadata", "annotations"), "must have kubernetes.io/service-account.name")
    size = sum(len("".join((text or "").split()).rstrip("=")) * 3 // 4 for text in data.values())
    if max(size, sum(len(text or "") for text in plain.values())) > sizes.DATA:
        yield Refusal(("data",), "may hold at most 1 MiB")


def _policy_rule(rule: Body) -> Refusals:
    for field in ("apiGroups", "resources"):
        if rule.get("nonResourceURLs") and rule.get(field):
            yield Refusal((field,), "may not be set together with nonResourceURLs")
        elif not rule.get("nonResourceURLs") and not rule.get(field):
            yield Refusal((field,), "is required")


def _role(role: Body) -> Refusals:
    for index, rule in enumerate(mappings_at(role, "rules")):
        if rule.get("nonResourceURLs"):
            yield Refusal(("rules", index, "nonResourceURLs"), "is only for a ClusterRole")


def _subject(subject: Body) -> Refusals:
    is_account, name = subject.get("kind") == "ServiceAccount", FORMATS["subdomain"]
    if subject.get("apiGroup") not in (None, "", "" if is_account else _RBAC):
        yield Refusal(("apiGroup",), f"must be empty for a ServiceAccount, and {_RBAC} for others")
    if is_account and subject.get("name") and not name.fits(subject["name"]):
        yield Refusal(("name",), name.cause)


def _cluster_binding(binding: Body) -> Refusals:
    if dig(binding, "roleRef", "kind") == "Role":
        yield Refusal(("roleRef", "kind"), "must be ClusterRole")
    for index, subject in enumerate(mappings_at(binding, "subjects")):
        if subject.get("kind") == "ServiceAccount" and not subject.get("namespace"):
            yield Refusal(("subjects", index, "namespace"), "is required for a ServiceAccount")


def _crd_spec(spec: Body) -> Refusals:
    yield from repeats(spec, "versions", "name")
    if spec.get("versions") and sum(bool(version.get("storage")) for version in spec["versions"]) != 1:
        yield Refusal(("versions",), "must have exactly one with storage: true")


RULES: dict[str, Rule] = {
    "meta.v1.ObjectMeta": _metadata,
    "core.v1.ServiceSpec": _service,
    "core.v1.ConfigMap": _config_map,
    "core.v1.Secret": _secret,
    "networking.v1.IngressSpec": _ingress,
    "networking.v1.HTTPIngressPath": _ingress_path,
    "networking.v1.NetworkPolicyPeer": _peer,
    "rbac.v1.PolicyRule": _policy_rule,
    "rbac.v1.Role": _role,
    "rbac.v1.Subject": _subject,
    "rbac.v1.ClusterRoleBinding": _cluster_binding,
    "admissionregistration.v1.ValidatingWebhookConfiguration": lambda body: repeats(body, "webhooks", "name"),
    "admissionregistration.v1.MutatingWebhookConfiguration": lambda body: repeats(body, "webhooks", "name"),
    "apiextensions.v1.CustomResourceDefinitionSpec": _crd_spec,
}
