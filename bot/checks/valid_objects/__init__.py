"""Finds objects that the API server would refuse, and objects that it takes but that are not as meant.

Built-in kinds are held against the schema of the scenario's `kube` and against the server's rules for names,
labels, ports, quantities, schedules, mounts, selectors and the like. A custom resource is held against its
CRD, with its CEL rules, defaults, formats and list keys. The CRD may be rendered, applied, shipped by another
release of the cluster, or among the `cluster` files; else the catalogs under `schemas` are asked. The kinds
of Flux and Argo CD need none. Of any other kind only the metadata is checked, and a note names the changed
kinds that had no schema. Admission webhooks are not run. [`immutable-fields`](immutable-fields.md) has the
rules that compare with `oldSelf`.

**It is an error** where the refusal is certain. It is a warning where it is not:

- An unknown field, or an environment variable or port that is listed twice, is an error under
  [server-side apply](../simulation.md#how-objects-are-applied). With Helm 3, `apply: client`, an operator, or
  Argo CD without `ServerSideApply=true`, the server takes the object. A Flux Kustomization drops an unknown
  field of most built-in kinds.
- A rule of a CRD could not be evaluated.
- The change edits only the CRD, and an object that is already stored no longer fits it.
- daytwo has the schemas of Kubernetes 1.25 and 1.29 to 1.34, and those of Flux 2.9 and Argo CD. For another
  version of Kubernetes, and for their kinds without a CRD, an unknown field or choice may be a newer one.
- A field that a CRD requires may be filled in by its operator's webhook.
- Some values of a HelmRelease cannot be read, such as those in a Secret that is not in the repository.

An object that Argo CD applies client-side is an error past 256 KiB, since it must fit into its own
last-applied annotation. So is a release whose compressed record passes 1 MiB.

Nothing is concluded from an object that SOPS encrypted, but for its metadata, or from a value that holds
`ENC[...]`, `<path:...>` or a variable that Flux takes from an object that daytwo cannot read. A null is the
same as an absent field, except that server-side apply refuses it in a custom resource.

**These are warnings too:**

- What the server itself warns of, such as a port name that two containers share.
- A key that is rendered twice in one map. Helm keeps the last. Under Flux it is an error, since
  helm-controller's post-renderer refuses the document.
- `<nil>` or `<no value>` in a value, which a template prints for a value that does not exist.
- A pod that met the Pod Security level `baseline` or `restricted` at the base, and no longer does. A pod that
  falls short of the level that its Namespace enforces is an error.
- An object with no namespace, in a chart whose other objects name theirs. With a `deployer` other than Helm,
  only if it then lands in another namespace than they do. It is not new just because other objects
  came or went.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from bot.checks import Change, Check
from bot.checks.valid_objects import mistakes, pod_security
from bot.checks.valid_objects.messages import MESSAGES
from bot.checks.valid_objects.refused import Refused
from bot.checks.valid_objects.sizes import too_large
from bot.model.findings import Occurrence
from bot.model.policy import Policy


def check(change: Change, policy: Policy) -> Iterator[Occurrence]:
    rehearsal = change.head
    refused, in_templates = Refused(change), mistakes.Mistakes(change)
    for snapshot in rehearsal.at(policy.steps):
        refusals = list(refused.at(snapshot))
        reported = {(resource.ref, found.field) for resource, found in refusals}
        others = in_templates.at(snapshot, reported)
        for resource, found in chain(
            refusals, others, pod_security.shortfalls(snapshot), too_large(snapshot)
        ):
            yield replace(found, step=snapshot.step.id).on(resource)


CHECK = Check(
    "valid-objects",
    __doc__,
    MESSAGES,
    steps=("install", "upgrade"),
    remedy="correct the field, or the value that it comes from",
    rank=-1,
    check=check,
)
