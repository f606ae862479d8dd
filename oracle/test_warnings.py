"""daytwo warns of the same places in a pod, claim or Service as the real server."""

import json
import random
import re
from pathlib import Path

from bot.kube import documents, fields, kinds, validation
from oracle.mutations import mutated

MISTAKEN, OBJECTS = (
    documents.load_all(Path(__file__).with_name(name).read_bytes())
    for name in ("mistaken.yaml", "objects.yaml")
)
# Other checks have these. Kubernetes 1.34 also warns of the sessionAffinity None that it fills in itself.
_LEFT_OUT = re.compile(r"deprecated|unknown field|non-standard IP|metadata\.name|SessionAffinity")


def _place(path, body):
    """The server names a volume and not its file, and an item and not its field."""
    if "volumes" in path and "ephemeral" not in path:
        return fields.get(body, (*path[: path.index("volumes") + 2], "name"))
    is_of_item = path[-3:-2] in (("env",), ("ports",))
    return fields.spell(path[:-1] if is_of_item else path)


def _server_warns(server, body):
    """None if it refuses the object."""
    kind, version = kinds.find(body["apiVersion"].rpartition("/")[0], body["kind"]), body["apiVersion"]
    path = (
        f"/{'apis' if kind.group else 'api'}/{version}{'/namespaces/default' * kind.namespaced}/{kind.plural}"
    )
    answer = server.request("POST", path, params={"dryRun": "All"}, json=body)
    if not answer.ok:
        return None
    places = set()
    for header in answer.raw.headers.getlist("Warning"):
        text = json.loads(header.removeprefix("299 - "))
        if "SessionAffinity" in text and body["spec"].get("sessionAffinity") == "ClientIP":
            places.add("spec.sessionAffinity")
        elif not _LEFT_OUT.search(text):
            place = re.match(r'volume "(.*?)"|([^: ]+)', text)
            places.add(place[1] or re.sub(r"\[([a-z-]+)\]", r".\1", place[2]))
    return places


def _daytwo_warns(body):
    return {_place(one.path, body) for one in validation.warnings(body, kinds.NEWEST)}


def test_each_mistake(server):
    for body in MISTAKEN:
        assert _daytwo_warns(body) == _server_warns(server, body) != set()


def test_mutations(server):
    dice, compared, differences = random.Random(1), 0, []
    bodies = [
        body for body in OBJECTS if body["kind"] in {other["kind"] for other in MISTAKEN}
    ] + MISTAKEN * 2
    for _ in range(400):
        body = dice.choice(bodies)
        changed, label = mutated(body, [other for other in bodies if other["kind"] == body["kind"]], dice)
        if (theirs := _server_warns(server, changed)) is not None:
            compared += 1
            differences += [(label, theirs ^ ours)] if theirs != (ours := _daytwo_warns(changed)) else []
    print(compared, "compared")
    assert differences == []
    assert compared > 100


def test_a_repeated_volume_name_is_refused_by_now(server):
    pod = {"containers": [{"name": "a", "image": "a"}], "volumes": [{"name": "a"}, {"name": "a"}]}
    body = {"apiVersion": "v1", "kind": "PodTemplate", "metadata": {"name": "a"}, "template": {"spec": pod}}
    assert _server_warns(server, body) is None
    assert [one.when for one in validation.refusals(body, kinds.NEWEST)] == ["always"]
