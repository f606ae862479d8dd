"""What a change touches and daytwo cannot check is never a plain pass."""

import pytest

from bot.report import markdown
from tests import fleets
from tests.rehearsal.charts import config, config_map
from tests.repos import reported

NEEDS_HOST = '{{ $_ := required "give a host" .Values.host }}'
ABOUT = "apiVersion: v2\nname: app\nversion: 1.0.0\n"
QUICK = config(steps="[install, upgrade]")
UNIT = """
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps}
spec: {interval: %s, path: %s, prune: false, sourceRef: {kind: GitRepository, name: platform}}
"""


def claim(name):
    return {"chart/templates/claim.yaml": fleets.text(fleets.claim(name, namespace=None))}


def started(repo, files=QUICK):
    repo.write({"chart/Chart.yaml": ABOUT} | claim("data") | files)
    return repo.commit()


def news(report):
    return [
        (severity, policy)
        for state, severity, policy, _ in reported(report)
        if state == "new" and severity != "info"
    ]


def depending(repository):
    return {
        "chart/Chart.yaml": f"{ABOUT}dependencies: [{{name: db, version: 1.0.0, repository: '{repository}'}}]"
    }


@pytest.mark.parametrize(
    ("files", "cause", "remedy"),
    [
        ({"chart/templates/host.yaml": NEEDS_HOST}, "give a host", "ci/default-values.yaml"),
        ({"chart/values.yaml": "a: [b"}, "values.yaml", "Fix"),
        (
            {"chart/charts/db-1.0.0.tgz": "version https://git-lfs.github.com/spec/v1\n"},
            "LFS",
            "Commit the file",
        ),
        (depending("file://../absent"), "no chart at absent", "Correct the dependency"),
        (depending("http://127.0.0.1:1"), "127.0.0.1 is not in", "DAYTWO_DEPENDENCY_HOSTS"),
    ],
)
def test_a_chart_that_renders_on_neither_side_blocks_only_a_change_to_it(repo, files, cause, remedy):
    base = started(repo, QUICK | files)
    repo.write({"chart/README.md": "words"})
    untouched = repo.check(base=base, dependency_hosts=())
    assert (news(untouched), untouched.unchecked) == ([], ())

    repo.write(claim("uploads"))
    report = repo.check(base=base, dependency_hosts=())
    # A value that the chart only requires can be made up, and then the renamed claim shows too.
    assert news(report) == [("error", "coverage"), *[("error", "data-loss")] * (cause == "give a host")]
    assert cause in report.findings[0].message and remedy in report.findings[0].remedy
    assert markdown.render(report).partition("\n")[0].endswith("; not checked: `chart`")


def test_some_scenarios_are_a_warning_with_no_tick_unless_the_policy_asks_for_more(repo):
    values = {"chart/ci/a-values.yaml": "host: a", "chart/ci/b-values.yaml": "{}"}
    base = started(repo, QUICK | values | {"chart/templates/host.yaml": NEEDS_HOST})
    repo.write({"chart/templates/more.yaml": config_map()})
    report = repo.check(base=base)
    assert (news(report), report.unchecked) == ([("warning", "coverage")], ("chart in b",))
    assert "✅" not in markdown.render(report)

    repo.write({".daytwo/policies/p.yaml": "{id: coverage, with: {unchecked: error}}"})
    assert news(repo.check(base=base)) == [("error", "coverage")]
    repo.write({".daytwo/policies/p.yaml": "{id: coverage, severity: off}"})
    assert repo.check(base=base).unchecked == ("chart in b",)


def test_a_stored_waiver_of_renders_still_lets_the_chart_change(repo):
    waiver = "version: 1\nwaivers: [{policy: renders, reason: needs a host}]"
    base = started(repo, {"chart/templates/host.yaml": NEEDS_HOST, ".daytwo.yaml": waiver})
    repo.write({"chart/templates/more.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: more}}"})
    report = repo.check(base=base)
    assert (news(report), report.unchecked) == ([], ("chart",))


def test_mending_a_chart_says_that_the_upgrade_was_not_checked_and_blames_no_old_fault(repo):
    twice = {"chart/templates/twice.yaml": f"{config_map()}---\n{config_map()}"}
    base = started(repo, QUICK | twice | {"chart/templates/host.yaml": NEEDS_HOST})
    repo.write({"chart/values.yaml": "host: a"})
    report = repo.check(base=base)
    assert news(report) == [("warning", "coverage"), ("warning", "ownership")]
    assert report.unchecked == ("upgrade of chart",)


def test_a_renamed_chart_file_blocks_and_a_deleted_chart_does_not(repo):
    base = started(repo, {})
    repo.write({"chart/Chart.yaml": None, "chart/Chart.yml": ABOUT})
    assert news(repo.check(base=base)) == [("error", "coverage")]
    repo.write({"chart/Chart.yml": None, "chart/templates/claim.yaml": None})
    assert repo.daytwo("check", "--base", base).returncode == 0


def test_nothing_to_check_on_either_side_is_no_pass(repo):
    first = repo.commit()
    repo.commit()
    assert repo.daytwo("check", "--base", first).returncode == 2
    started(repo)
    assert repo.daytwo("replay", f"{first}..").stdout.splitlines()[1].split()[1] == "skipped"


@pytest.mark.parametrize("path", ["vendor/other", "chart/charts/db"])
def test_a_submodule_is_named_when_it_moves_or_its_chart_changes(repo, path):
    def point_at(commit):
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        repo.git("commit", "--message", "submodule")
        return repo.git("rev-parse", "HEAD")

    started(repo)
    base, moved = point_at("1" * 40), point_at("2" * 40)
    assert repo.check(base=base, head=moved).unchecked == (path,)
    repo.write({"chart/values.yaml": "db: {size: 2}"})
    repo.git("add", "chart/values.yaml")
    assert repo.check(base=moved, head=point_at("2" * 40)).unchecked == (path,) * path.startswith("chart")


def test_a_sparse_checkout_is_checked_whole(repo):
    base = started(repo, QUICK | {"docs/a.md": "words"})
    repo.write(claim("uploads"))
    repo.commit()
    repo.git("sparse-checkout", "set", "docs")
    assert not (repo.path / "chart").exists()
    assert news(repo.check(base=base)) == [("error", "data-loss")]


@pytest.mark.parametrize(
    ("before", "after", "alone", "beside_a_change"),
    [
        ({"deployer": "operator"}, {}, "error", "error"),
        ({}, {"deployer": "flux"}, None, "warning"),
        ({"kube": "1.31"}, {"kube": "1.24"}, "error", "error"),
        ({"kube": "1.31"}, {"kube": "1.32"}, None, "warning"),
        ({"cluster": "../there.yaml"}, {}, "error", "error"),
        ({}, {"cluster": "../there.yaml"}, None, "warning"),
    ],
)
def test_a_change_cannot_loosen_its_own_check_in_silence(repo, before, after, alone, beside_a_change):
    base = started(repo, config(steps="[install]", **before) | {"there.yaml": config_map("there")})
    repo.write(config(steps="[install]", **after))
    assert news(repo.check(base=base)) == [(alone, "coverage")] * bool(alone)
    repo.write({"chart/templates/more.yaml": config_map()})
    assert news(repo.check(base=base)) == [(beside_a_change, "coverage")]


def test_sources_that_no_longer_cover_a_kustomization_are_an_error(repo):
    base = started(
        repo, QUICK | {"chart/templates/u.yaml": UNIT % ("1m", "apps"), "apps/a.yaml": config_map()}
    )
    repo.write(config(steps="[install, upgrade]", sources="[elsewhere]"))
    assert ("error", "coverage") in news(repo.check(base=base))


def test_a_kustomization_from_elsewhere_is_a_gap_once_the_change_alters_what_it_applies(repo):
    base = started(repo, QUICK | {"chart/templates/u.yaml": UNIT % ("1m", "v1")})
    repo.write({"chart/templates/u.yaml": UNIT % ("5m", "v1")})
    assert repo.check(base=base).unchecked == ()
    repo.write({"chart/templates/u.yaml": UNIT % ("5m", "v2")})
    assert repo.check(base=base).unchecked == ("Kustomization/apps",)


def test_files_in_the_policy_folder_that_give_no_policy_are_named_once(repo):
    base = started(repo)
    names = ("README.md", ".gitkeep", "empty.yaml", "rule.yaml.txt", ".rule.yaml")
    repo.write({f".daytwo/policies/{name}": "# nothing yet" for name in names})
    assert [message.removeprefix(".daytwo/policies/") for *_, message in reported(repo.check(base=base))] == [
        ".rule.yaml is not read as a policy",
        "empty.yaml holds no policy",
        "rule.yaml.txt is not read as a policy",
    ]
    assert news(repo.check(base=repo.commit())) == []
