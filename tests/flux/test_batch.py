import json

import pytest

from bot.git.tree import FolderTree
from bot.kustomize import batch
from bot.model.scenario import Scenario
from bot.plumbing import programs
from bot.plumbing.cache import Cache, FolderStore
from tests.flux.manifests import stream, thing, unit, walked


def widget(name, kind="Widget", **spec):
    return thing(kind, name, api="example.com/v1", spec=spec)


def patch(kind, **operation):
    return {
        "target": {"kind": kind},
        "patch": f"- op: {operation.pop('op')}\n" + "".join(f"  {k}: {v}\n" for k, v in operation.items()),
    }


@pytest.fixture
def together(repo, tmp_path, monkeypatch):
    """Checks that each unit builds as it does alone. Gives the runs of kustomize, and the units that fail."""

    def run(units, **folders):
        repo.write({f"{name}/all.yaml": stream(*bodies) for name, bodies in folders.items()})
        runs, real = [], programs.run
        monkeypatch.setattr(
            programs, "run", lambda command, *rest: runs.append(command[1]) or real(command, *rest)
        )

        def built(cache):
            result = walked(
                units,
                Scenario("chart", "default", "app"),
                FolderTree(repo.path),
                Cache(FolderStore(tmp_path / cache)),
            )
            return [(one.applier, one.source, one.body) for one in result.below], result.unseen

        found, count = built("together"), runs.count("build")
        monkeypatch.setattr(batch, "build_ahead", lambda *_: None)
        assert found == built("alone")
        return count, [id.name for id in found[1]]

    return run


def test_builds_of_custom_resources_share_a_run_and_keep_their_own_settings(together, repo):
    component = {
        "apiVersion": "kustomize.config.k8s.io/v1alpha1",
        "kind": "Component",
        "resources": ["all.yaml"],
    }
    repo.write({"extra/kustomization.yaml": json.dumps(component)})
    units = [
        unit("a", targetNamespace="moved", patches=[patch("Widget", op="add", path="/spec/size", value=2)]),
        unit("b", components=["../extra"], postBuild={"substitute": {"SIZE": "3"}}),
        unit("c"),
    ]
    a = [widget("z"), widget("a"), widget("m", "Gadget")]
    assert together(units, a=a, b=[widget("b", size="${SIZE}")], c=[widget("c")], extra=[widget("x")]) == (
        1,
        [],
    )


def test_no_reference_is_followed_from_one_build_into_another(together):
    binding = thing(
        "RoleBinding",
        "read",
        api="rbac.authorization.k8s.io/v1",
        subjects=[{"kind": "ServiceAccount", "name": "web", "namespace": "apps"}],
    )
    units = [unit("a", targetNamespace="moved"), unit("b")]
    assert together(units, a=[thing("ServiceAccount", "web")], b=[binding]) == (2, [])


def test_builds_with_an_object_of_the_same_name_do_not_share_a_run(together):
    units = [unit("a"), unit("again", "./a", targetNamespace="moved"), unit("b")]
    assert together(units, a=[widget("a")], b=[widget("b")]) == (2, [])


@pytest.mark.parametrize(
    ("operation", "failed"),
    [
        ({"op": "replace", "path": "/metadata/name", "value": "other"}, []),
        ({"op": "remove", "path": "/spec/none"}, ["a"]),
    ],
)
def test_if_one_is_renamed_or_fails_each_is_built_alone(together, operation, failed):
    units = [unit("a", patches=[patch("Widget", **operation)]), unit("b")]
    assert together(units, a=[widget("a")], b=[widget("b")]) == (3, failed)
