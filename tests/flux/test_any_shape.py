"""A chart can render any type anywhere, and none of it may end in a traceback."""

import copy
import json
from dataclasses import replace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bot.checks import Change, missing_edge, references
from bot.git.tree import FolderTree
from bot.kube import fields, kinds
from bot.model.policy import Policy
from bot.model.scenario import Scenario
from bot.model.snapshot import Rehearsal
from bot.model.steps import STEPS
from bot.plumbing.cache import Cache, FolderStore, Memo
from tests.flux.manifests import pod, release, thing, unit, walked

READ = {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s", "key": "A"}}}]}
SOUND = [
    unit(
        "a",
        components=[],
        images=[{"name": "web", "newTag": "2"}],
        patches=[{"patch": "- {op: add, path: /data, value: {a: '${A}'}}", "target": {"kind": "ConfigMap"}}],
        postBuild={"substitute": {"B": "b"}, "substituteFrom": [{"kind": "Secret", "name": "s"}]},
        commonMetadata={"labels": {"a": "b"}},
        targetNamespace="apps",
        kubeConfig={"secretRef": {"name": "s"}},
    ),
    release("r", targetNamespace="apps", values={"existingSecret": "s"}, install={"createNamespace": True}),
    pod("p", "flux", READ, volumes=[{"name": "v", "secret": {"secretName": "gone"}}]),
    thing("Secret", "s", "flux", data={"A": "YQ=="}),
]
PLACES = sorted(
    {path[:end] for path, _ in fields.leaves(SOUND, lambda _: False) for end in range(2, len(path) + 1)},
    key=str,
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(PLACES), st.sampled_from([None, 1, True, "", "${", [], [None], [[]], {}, {"name": {}}])
)
def test_any_value_anywhere(repo, tmp_path, place, value):
    repo.write({"a/cm.yaml": json.dumps(thing("ConfigMap", "c"))})
    scenario, cache = Scenario("chart", "default", "app"), Cache(FolderStore(tmp_path / "cache"))

    def render(bodies):
        return walked(bodies, scenario, FolderTree(repo.path), cache)

    bodies = copy.deepcopy(SOUND)
    fields.get(bodies, place[:-1])[place[-1]] = value
    install, base = render(bodies), render([*SOUND, thing("Secret", "gone", "flux"), thing("Service", "s")])
    steps = {"install": install, "upgrade": replace(install, step=STEPS["upgrade"], previous=base)}
    change = Change(Rehearsal(scenario, kinds.NEWEST, steps), None, FolderTree(repo.path), None, None, Memo())
    for check in (missing_edge, references):
        found = check.check(change, Policy("p", "c", tuple(steps)))
        assert all(occurrence.code and occurrence.object for occurrence in found)
