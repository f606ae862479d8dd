"""What each kind of object may be called."""

from bot.kube import kinds
from bot.kube.formats import FORMATS
from bot.kube.objects import Body, dig, group_of
from bot.kube.validation import schemas
from bot.kube.validation.refusal import Refusal, Refusals
from bot.kube.validation.walk import is_placeholder

_NAME = ("metadata", "name")
_LABELS = (("", "Namespace"), ("", "Service"), ("apps", "StatefulSet"))
# The server puts a Job's name in a label, and a CronJob adds 11 characters to name its Jobs.
_LONGEST = {("batch", "Job"): 63, ("batch", "CronJob"): 52}
_ANY_NAME = (
    *("rbac.authorization.k8s.io", "policy", "certificates.k8s.io", "apiregistration.k8s.io"),
    *("events.k8s.io", "flowcontrol.apiserver.k8s.io"),
)
# The fields whose values, joined by a dot, must be the name.
_COMPOSED = {
    ("apiextensions.k8s.io", "CustomResourceDefinition"): (("names", "plural"), ("group",)),
    ("apiregistration.k8s.io", "APIService"): (("version",), ("group",)),
}


def refusals(body: Body, kube: str) -> Refusals:
    kind, name = (group_of(body["apiVersion"]), body["kind"]), dig(body, *_NAME)
    if name in (None, "") and not is_placeholder(body.get("metadata")):
        yield Refusal(_NAME, "is required")
    elif name and isinstance(name, str) and not is_placeholder(name):
        yield from _of_name(kind, name, body, kube)
    namespace, known, label = dig(body, "metadata", "namespace"), kinds.find(*kind), FORMATS["dns-label"]
    is_used = known and known.namespaced and isinstance(namespace, str) and not is_placeholder(namespace)
    if is_used and namespace and not label.fits(namespace):
        yield Refusal(("metadata", "namespace"), label.cause)


def _of_name(kind: tuple[str, str], name: str, body: Body, kube: str) -> Refusals:
    is_free = kind[0] in _ANY_NAME or kind[1] in ("Event", "IPAddress")
    form = FORMATS["dns-label" if kind in _LABELS else "path-segment" if is_free else "subdomain"]
    parts = [dig(body, "spec", *path) for path in _COMPOSED.get(kind, ())]
    if not form.fits(name):
        yield Refusal(_NAME, form.cause)
    elif len(name) > _LONGEST.get(kind, len(name)):
        yield Refusal(_NAME, f"must be at most {_LONGEST[kind]} characters")
    elif kind == ("", "Service") and name[0].isdigit():
        yield Refusal(_NAME, "must start with a letter", "always" if schemas.is_shipped(kube) else "maybe")
    elif parts and all(isinstance(part, str) for part in parts):
        composed, first = ".".join(parts), ".".join(_COMPOSED[kind][0])
        if name != composed and not is_placeholder(composed):
            yield Refusal(_NAME, f"must be spec.{first}, a dot and spec.group")
