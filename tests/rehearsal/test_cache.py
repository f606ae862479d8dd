import pytest

from bot.model.steps import FOURTH, STEPS, repeat
from bot.plumbing import programs
from bot.plumbing.cache import Cache, FolderStore
from bot.review.job import run_of, sides_of
from bot.review.plan import planned
from bot.review.request import Request
from tests.rehearsal.charts import config, config_map, rehearse, seen


def renders(repo, **request):
    report = repo.check(store=FolderStore(repo.path.parent / "cache"), **request)
    assert report.error is None
    return report.stats.renders


def test_only_files_that_a_template_can_reach_count(repo):
    repo.chart(
        config_map(a="{{ tpl .Values.text . | quote }}"), values="text: '{{ tpl (.Files.Get \"one\") . }}'"
    )
    repo.write(config(steps="[install]"))
    repo.write({"chart/one": '{{ .Files.Get "two" }}', "chart/two": "2", "chart/.helmignore": "*.bak"})
    assert renders(repo) == 1

    repo.write({"chart/README.md": "Use .Files as you like", "chart/templates/old.bak": "{{ broken"})
    assert renders(repo) == 0
    repo.write({"chart/two": "changed"})
    assert renders(repo) == 1

    repo.chart(config_map(a='{{ .Files.Get (print "t" "wo") | quote }}'))
    assert renders(repo) == 1
    repo.write({"chart/README.md": "now any file may be read"})
    assert renders(repo) == 1


def test_alike_scenarios_steps_and_sides_render_once(repo):
    repo.chart(config_map())
    repo.write(config(steps="[install, retry, reconcile, upgrade]"))
    repo.write({f"chart/ci/{name}-values.yaml": "a: 1" for name in "abc"})
    repo.commit()
    assert repo.check(base="HEAD", store=None).stats.renders == 1


@pytest.mark.parametrize(
    "reading",
    [
        ".Release.Revision",
        'index .Release (print "IsUp" "grade")',
        ".Release | toJson | sha256sum",
        "toJson . | sha256sum",
        "$ | toYaml | adler32sum",
        'regexFind "IsUp.rade[^,]*" (toJson .)',
        "tpl .Values.text .",
    ],
)
def test_a_chart_that_reads_its_revision_in_any_way_is_rendered_for_each(repo, reading):
    template = config_map(a="{{ " + reading + " | quote }}")
    repo.chart(template, 'text: "{{ .Release.IsInstall }}"' if "tpl" in reading else None)
    assert len(set(seen(rehearse(repo, ["install", "reconcile"]), "a").values())) == 2


def test_a_parse_error_is_not_met_again_under_other_values(repo):
    repo.chart("{{ if }}")
    repo.write({"chart/ci/a-values.yaml": "a: 1"})
    assert renders(repo) == 1
    repo.write({f"chart/ci/{name}-values.yaml": f"a: {name}" for name in "bcd"})
    assert renders(repo) == 0


def test_a_parse_error_takes_few_renders_however_many_scenarios_the_base_has_findings_in(repo):
    role = "\n---\napiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: fixed}\n"
    repo.chart(config_map(a="{{ if .Values.never }}{{ randAlpha 20 }}{{ end }}x") + role)
    repo.write({f"chart/ci/{name}-values.yaml": f"a: {name}" for name in "abcd"})
    repo.commit()
    assert repo.check(store=FolderStore(repo.path.parent / "cache")).findings
    repo.chart("{{ if }}")
    assert renders(repo, base="HEAD") <= programs.cores() + 1


def test_a_parse_error_does_not_stand_in_for_a_refusal_by_the_schema(repo):
    repo.chart(config_map())
    repo.write({"chart/values.schema.json": '{"properties": {"a": {"type": "integer"}}}'})
    repo.write(config(steps="[install]") | {f"chart/ci/{n}-values.yaml": f"a: {n}" for n in (1, 2, "text")})
    assert renders(repo) == 3
    repo.chart("{{ if }}")
    assert renders(repo, scenarios=("1",)) == 1
    assert renders(repo, scenarios=("2",)) == 0
    refused = repo.check(store=FolderStore(repo.path.parent / "cache"), scenarios=("text",))
    assert ["schema" in finding.message for finding in refused.findings] == [True]


@pytest.mark.parametrize(("otherwise", "expected"), [("$kept.data.a", 2), ("randAlpha 20", 4)])
def test_a_render_that_draws_nothing_serves_every_later_upgrade(repo, otherwise, expected):
    found = '{{ $kept := lookup "v1" "ConfigMap" "default" "kept" }}\n'
    value = "{{ if .Release.IsInstall }}{{ randAlpha 20 }}{{ else }}{{ " + otherwise + " }}{{ end }}"
    repo.chart(found + config_map("kept", a="x") + "\n---\n" + config_map("other", a=value))
    with planned(Request(repo.path)) as plan:
        run = run_of(plan, plan.jobs[0], sides_of(plan, plan.jobs[0]))
        run.rehearse({"head": [STEPS["install"], repeat("reconcile"), FOURTH]})
    assert run.renderer.renders == expected


def test_a_change_to_one_scenario_renders_that_one_and_a_merged_head_is_the_next_base(repo):
    repo.chart(config_map(a="{{ .Values.a }}"))
    repo.write(config(steps="[install]") | {f"chart/ci/{name}-values.yaml": f"a: {name}" for name in "abc"})
    base = repo.commit()
    assert renders(repo) == 3
    repo.write({"chart/ci/b-values.yaml": "a: other"})
    assert renders(repo, base=base) == 1
    assert renders(repo, base=repo.commit(), head="HEAD") == 0


def test_damaged_entries_are_misses(repo):
    repo.chart('{{ fail "broken" }}')
    store = FolderStore(repo.path.parent / "cache")
    first = repo.check(store=store)
    for path in (repo.path.parent / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-3])
    assert repo.check(store=store) == first


def test_the_folder_is_bounded_and_keeps_what_was_used_last(tmp_path):
    store = FolderStore(tmp_path, size=100_000)
    for number in range(100):
        store.put(f"entry-{number}", bytes(5000))
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= 100_000
    assert (store.get("entry-0"), store.get("entry-99")) == (None, bytes(5000))


def test_an_entry_under_another_key_is_a_miss(tmp_path):
    cache = Cache(FolderStore(tmp_path))
    cache.save("one", 1)
    (tmp_path / "one").rename(tmp_path / "other")
    assert cache.load("other") is None
