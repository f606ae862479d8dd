"""Sends objects to a real server and to daytwo's validation, and counts where they agree."""

import json
import random
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from urllib.parse import quote

from bot.kube import kinds, validation
from bot.kube.objects import dig, group_of, mapping_at, mappings_at
from oracle.mutations import mutated
from oracle.server import wait_until

WAYS = ("server-side", "client-side")
_APPLY = {"Content-Type": "application/apply-patch+yaml"}
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"


@dataclass
class Tally:
    counts: Counter = field(default_factory=Counter)  # by way, and `sent`, `refused`, `found` or `by rules`
    false: list = field(default_factory=list)
    missed: list = field(default_factory=list)

    def share(self, way):
        return self.counts[way, "found"] / self.counts[way, "refused"]


class Judge:
    def __init__(self, server, kube):
        self.server, self.kube, self.crds = server, kube, {}
        self.kinds = {kind[:2]: kind for kind in kinds.served(kube)}
        self.namespaces = set()
        self.live = {}  # by kind and name: what `store` sent, and its resourceVersion

    def define(self, crd):
        kind = kinds.of_crd(crd)
        if kind and kind[:2] not in self.kinds and self.server.request("POST", CRDS, json=crd).ok:
            self.adopt(crd)

    def adopt(self, crd):
        """One that the server has taken."""
        kind = kinds.of_crd(crd)
        self.kinds[kind[:2]], self.crds[kind[:2]] = kind, crd
        path = f"/apis/{kind.group}/{kind.versions[0]}/{kind.plural}"
        wait_until(lambda: self.server.request("GET", path).ok, kind.kind)

    def store(self, body):
        """From now on, an object of that kind and name is an update."""
        path, options = self.server.path_of(body, "default"), {"fieldManager": "oracle"}
        answer = self.server.request("PATCH", path, params=options, data=json.dumps(body), headers=_APPLY)
        assert answer.ok, answer.text
        self.live[_identity(body)] = body, answer.json()["metadata"]["resourceVersion"]

    def kind_of(self, body):
        kind = self.kinds.get((group_of(body["apiVersion"]), body["kind"]))
        return kind if kind and body["apiVersion"].rpartition("/")[2] in kind.versions else None

    def server_says(self, body, way):
        """Its complaint, or None. Nothing is stored."""
        kind, version = self.kind_of(body), body["apiVersion"]
        path = f"/apis/{version}" if kind.group else "/api/v1"
        if kind.namespaced:
            namespace = dig(body, "metadata", "namespace")
            namespace = namespace if namespace and isinstance(namespace, str) else "default"
            if namespace not in self.namespaces:
                self.namespaces.add(namespace)
                self.server.request("POST", "/api/v1/namespaces", json={"metadata": {"name": namespace}})
            path += f"/namespaces/{quote(namespace, safe='')}"
        path += f"/{kind.plural}"
        if way == "client-side" and (live := self.live.get(_identity(body))):
            path += f"/{body['metadata']['name']}"
            update = body | {"metadata": body["metadata"] | {"resourceVersion": live[1]}}
            answer = self.server.request("PUT", path, params={"dryRun": "All"}, json=update)
            assert answer.status_code != 409, answer.text
        elif way == "client-side":
            answer = self.server.request("POST", path, params={"dryRun": "All"}, json=body)
        else:
            path += f"/{quote(str(dig(body, 'metadata', 'name') or ''), safe='')}"
            options = {
                "dryRun": "All",
                "fieldManager": "oracle",
                "force": "true",
                "fieldValidation": "Strict",
            }
            answer = self.server.request("PATCH", path, params=options, data=json.dumps(body), headers=_APPLY)
        # That the name is taken is only found out after the object has passed.
        if not answer.ok and answer.status_code != 409:
            return answer.text
        return next(filter(None, (self.server_says(made, "client-side") for made in _made_of(body))), None)

    def daytwo_says(self, body, way):
        crd = self.crds.get(self.kind_of(body)[:2])
        old, _ = self.live.get(_identity(body), (None, None))
        return [one for one in validation.refusals(body, self.kube, crd, old) if one.when in ("always", way)]

    def compare(self, body, label, tally):
        for way in WAYS:
            theirs, ours = self.server_says(body, way), self.daytwo_says(body, way)
            tally.counts.update([(way, "sent"), *[(way, "refused")] * bool(theirs)])
            if theirs and ours:
                tally.counts[way, "found"] += 1
                tally.counts[way, "by rules"] += all("rule of its CRD" in one.cause for one in ours)
            elif theirs:
                tally.missed.append(f"{way} {body['kind']} {label}: {theirs.partition('message')[2][:250]}")
            elif ours:
                tally.false.append(f"{way} {body['kind']} {label}: {ours[0]}")

    def mutate(self, bodies, count, seed):
        """Mutations of those bodies that the server takes. Each kind is drawn by the root of its number."""
        dice, tally, by_kind = random.Random(seed), Tally(), defaultdict(list)
        for body in bodies:
            if not self.server_says(body, "server-side"):
                by_kind[body["apiVersion"], body["kind"]].append(body)
        groups = list(by_kind.values())
        for group in dice.choices(groups, [len(group) ** 0.5 for group in groups], k=count):
            self.compare(*mutated(dice.choice(group), group, dice), tally)
        return tally


def _identity(body):
    return body["kind"], str(dig(body, "metadata", "name"))


def _made_of(body):
    """What a controller would create from the templates that the server itself does not fully validate."""
    spec = mapping_at(body, "spec")
    if (body["apiVersion"], body["kind"]) == ("apps/v1", "StatefulSet"):
        claims, pod = mappings_at(spec, "volumeClaimTemplates"), mapping_at(spec, "template", "spec")
        names = [dig(claim, "metadata", "name") for claim in claims]
        volumes = [{"name": name, "persistentVolumeClaim": {"claimName": "made"}} for name in names]
        volumes += [volume for volume in pod.get("volumes") or () if dig(volume, "name") not in names]
        own = {
            "volumes": volumes,
            "subdomain": spec.get("serviceName"),
            "hostname": f"{body['metadata']['name']}",
        }
        # As a Deployment, since admission asks more of a Pod: that its PriorityClass exists, for one.
        template = mapping_at(spec, "template") | {"spec": pod | own}
        yield _named("apps/v1", "Deployment", {"spec": {"selector": spec["selector"], "template": template}})
        yield from (_named("v1", "PersistentVolumeClaim", claim) for claim in claims)
    elif (body["apiVersion"], body["kind"]) == ("batch/v1", "CronJob"):
        yield _named("batch/v1", "Job", spec["jobTemplate"])


def _named(api_version, kind, template):
    marks = {key: dig(template, "metadata", key) for key in ("labels", "annotations")}
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": marks | {"name": "made"},
        "spec": template.get("spec"),
    }
