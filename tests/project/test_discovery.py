import subprocess
import sys

import pytest

from bot.git.tree import FolderTree
from bot.model.scenario import Scenario
from bot.plumbing import limits
from bot.plumbing.errors import CannotCheck
from bot.project.config import find_config, load_project


def scenarios(repo):
    tree = FolderTree(repo.path)
    return load_project(tree, find_config(tree)).scenarios


def test_a_chart_without_test_values_has_its_defaults(repo):
    repo.chart("", path=".", name="web")
    assert scenarios(repo) == (Scenario(".", "default", "web"),)


def test_only_releases_are_found(repo):
    for path in ("charts/a", "charts/a/charts/sub", "charts/a/charts/sub/charts/deep", "b", "b/tests/probe"):
        repo.chart("", path=path)
    repo.chart("", path=".daytwo/policies/examples/x/pass/chart")
    repo.chart("", path="build/copy")
    repo.write({"charts/lib/Chart.yaml": "name: lib\ntype: library\n", ".gitignore": "build\n"})
    assert [one.chart for one in scenarios(repo)] == ["b", "b/tests/probe", "charts/a"]


def test_both_conventions_give_scenarios(repo):
    repo.chart("")
    repo.write(
        {
            "chart/test-values/README.md": "",
            "chart/test-values/big/2.yml": "",
            "chart/test-values/big/1.yaml": "",
            "chart/test-values/big/notes.txt": "",
            "chart/test-values/bad/values.yaml": "",
            "chart/test-values/bad/test-spec.yaml": "require-failure: true",
            "chart/ci/ha-values.yaml": "",
            "chart/ci/lint.yaml": "",
        }
    )
    assert [(one.name, one.values, one.must_fail) for one in scenarios(repo)] == [
        ("bad", ("chart/test-values/bad/values.yaml",), True),
        ("big", ("chart/test-values/big/1.yaml", "chart/test-values/big/2.yml"), False),
        ("ha", ("chart/ci/ha-values.yaml",), False),
    ]


def test_scenarios_that_would_share_a_name_take_their_paths(repo):
    repo.chart("")
    repo.write({"chart/test-values/ha/values.yaml": "", "chart/ci/ha-values.yaml": ""})
    assert [one.name for one in scenarios(repo)] == ["test-values/ha", "ci/ha-values.yaml"]


def test_a_dangling_link_stays_among_the_values(repo):
    repo.chart("")
    repo.write({"chart/test-values/a/1.yaml": ""})
    (repo.path / "chart/test-values/a/2.yaml").symlink_to("gone.yaml")
    assert scenarios(repo)[0].values == ("chart/test-values/a/1.yaml", "chart/test-values/a/2.yaml")


@pytest.mark.parametrize(
    ("about", "release"),
    [("name: [", "chart"), ("- a list", "chart"), ("", "chart"), ("name: My_App", "my-app")],
)
def test_any_chart_yaml_gives_a_release_name_that_helm_takes(repo, about, release):
    repo.write({"chart/Chart.yaml": about})
    assert scenarios(repo) == (Scenario("chart", "default", release),)


def test_too_many_scenarios_are_refused(repo, monkeypatch):
    monkeypatch.setattr(limits, "SCENARIOS", 2)
    repo.chart("")
    repo.write({f"chart/ci/{name}-values.yaml": "" for name in "abc"})
    with pytest.raises(CannotCheck, match="more than 2 scenarios"):
        scenarios(repo)


def test_a_project_with_no_files_of_its_own_loads_no_validator(repo):
    repo.chart("")
    program = """
import pathlib, sys
from bot.policy.load import load_policies
from bot.project.config import load_project
from bot.git.tree import FolderTree
tree = FolderTree(pathlib.Path())
print(len(load_project(tree, None).scenarios), bool(load_policies(tree)), "jsonschema" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=repo.path) == b"1 True False\n"
