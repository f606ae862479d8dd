"""Custom resources are refused as the real server refuses them, when they are created and updated."""

import json
import os
import random
import re
from itertools import repeat
from pathlib import Path

import pytest

from bot.kube import documents, fields, kinds
from oracle.mutations import mutated
from oracle.rules import SELF, TRUE_RULES, crd_of, ruled, sample
from oracle.server import wait_until
from oracle.verdicts import CRDS, WAYS, Judge, Tally

DEFINITIONS, OBJECTS = (
    documents.load_all(Path(__file__).with_name(f"custom_{name}.yaml").read_bytes())
    for name in ("crds", "objects")
)
VALID = [body for body in OBJECTS if not body["metadata"]["name"].endswith("-legacy")]
_STRUCTURE = re.compile(r"type|default|nullable|required|x-kubernetes-(?!validations).*")

TEXTS = (
    *(
        "",
        "a",
        "-a",
        "a-b",
        "a_b",
        "a b",
        "ab-c",
        "a.b",
        "a.example.com",
        "a-.example.com",
        "example.com.",
        "é.fr",
    ),
    *(
        "1.2.3.4",
        "01.2.3.4",
        "1.2.3",
        "256.1.1.1",
        "::1",
        "::ffff:1.2.3.4",
        "fe80::1%a",
        "1.2.3.4/8",
        "::/129",
    ),
    *("00:1a:2b:3c:4d:5e", "00-1a-2b-3c-4d:5e", "001a.2b3c.4d5e", "#fff", "aGk=", "aGk", "123-45-6789"),
    *("0b5e3a52-6c1d-4f7a-9b1e-2d3c4e5f6a7b", "0B5E3A526C1D3F7A1B1E2D3C4E5F6A7B", "0123456789abcdef01234567"),
    *("2026-02-28", "2026-02-30", "20260228", "2026-02-28T10:00:00Z", "2026-02-28t10:00:00.5+02:00"),
    *("2026-02-28T24:00:00Z", "2026-02-28T10:00:00", "0", "5", "1h30m", "-1.5s", "3 weeks", "2 years", "1d"),
    *("a@example.com", "@a", "A <a@example.com>", "/a b", "/%zz", "*", "//a", "a:b", "a:", "://a", "http://"),
    *("http://a b", "http://u:p@a:80/b?%zz", "http://a:b", "http://[::1]:80", "http://[::1", "http://a#b"),
)
FORMATS = (
    *(
        "bsonobjectid",
        "byte",
        "cidr",
        "date",
        "date-time",
        "duration",
        "email",
        "hexcolor",
        "hostname",
        "ipv4",
    ),
    *("ipv6", "mac", "ssn", "uri", "uuid", "uuid3", "uuid4", "uuid5", "password", "unheard-of"),
)


@pytest.fixture(scope="module")
def judge(server):
    yield (judge := Judge(server, kinds.NEWEST))
    # Other tests compare the APIs that the server lists.
    for crd in judge.crds.values():
        server.request("DELETE", f"{CRDS}/{crd['metadata']['name']}")
    wait_until(lambda: "rules.example.com" not in str(server.get("/apis")), "the CRDs to go")


def _lax(schema):
    kept = {key: value for key, value in schema.items() if _STRUCTURE.fullmatch(key)}
    kept |= {key: _lax(schema[key]) for key in ("items", "additionalProperties") if key in schema}
    if "properties" in schema:
        kept["properties"] = {key: _lax(field) for key, field in schema["properties"].items()}
    return kept


def _live(body):
    return body | {"metadata": {"name": f"{body['metadata']['name']}-live"}}


def _install(judge):
    """Every object is stored while its CRD demands only a structure."""
    for crd in DEFINITIONS:
        [version] = crd["spec"]["versions"]
        lax = version | {"schema": {"openAPIV3Schema": _lax(version["schema"]["openAPIV3Schema"])}}
        judge.define(crd | {"spec": crd["spec"] | {"versions": [lax]}})
    for body in OBJECTS:
        judge.store(_live(body))
    for crd in DEFINITIONS:
        judge.server.patch(f"{CRDS}/{crd['metadata']['name']}", {"spec": crd["spec"]})
        judge.crds[kinds.of_crd(crd)[:2]] = crd
    legacy = [body for body in OBJECTS if body not in VALID]
    wait_until(lambda: all(judge.server_says(body, "client-side") for body in legacy), "the constraints")


def test_mutations_and_updates(judge):
    _install(judge)
    untouched = [(body, way) for body in (*VALID, *map(_live, OBJECTS)) for way in WAYS]
    assert [
        said for pair in untouched if (said := judge.server_says(*pair) or judge.daytwo_says(*pair))
    ] == []

    dice, tally = random.Random(int(os.environ.get("ORACLE_SEED", 1))), Tally()
    for is_update in (False, True) * 250:
        body = dice.choice(OBJECTS if is_update else VALID)
        others = [other for other in OBJECTS if other["kind"] == body["kind"]]
        if is_update:
            changed, label = mutated({"spec": body["spec"]}, others, dice)
            judge.compare(
                _live(body) | {"spec": None} | changed, f"{body['metadata']['name']} updated: {label}", tally
            )
        else:
            judge.compare(*mutated(body, others, dice), tally)
    print(tally.counts, *tally.false, *tally.missed, sep="\n")
    assert tally.false == []
    assert min(map(tally.share, WAYS)) >= 0.95, tally.missed


def _causes(judge, spec, value, kind):
    """What the server and daytwo have against a value of that schema."""
    judge.server.create(CRDS, crd := crd_of(spec, kind))
    judge.adopt(crd)
    theirs = json.loads(judge.server_says(sample(value, kind), "client-side"))["details"]["causes"]
    return theirs, judge.daytwo_says(sample(value, kind), "client-side")


def test_the_libraries(judge):
    """Each rule is turned round, so that one which is skipped or ends in an error shows."""
    rules = [{"rule": f"!({rule}\n)", "message": f"true: {rule}"} for rule in TRUE_RULES]
    theirs, ours = _causes(judge, ruled(*rules), SELF, "Library")
    assert [cause["message"].partition(": true: ")[2] or cause["message"] for cause in theirs] == TRUE_RULES
    assert len(ours) == len(TRUE_RULES)


@pytest.mark.parametrize("name", FORMATS)
def test_a_format(formatted, name):
    theirs, ours = ({TEXTS[path[2]] for path in side if path[1] == name} for side in formatted)
    assert ours <= theirs if name == "email" else ours == theirs


@pytest.fixture(scope="module")
def formatted(judge):
    """The paths of the texts that each side refuses."""
    lists = {name: {"type": "array", "items": {"type": "string", "format": name}} for name in FORMATS}
    theirs, ours = _causes(
        judge, {"type": "object", "properties": lists}, dict(zip(FORMATS, repeat(list(TEXTS)))), "Form"
    )
    return [fields.parse(cause["field"]) for cause in theirs], [one.path for one in ours]
