"""Chance, map order and the clock are not held against a change."""

import pytest

from bot.model.names import Names
from bot.plumbing.cache import FolderStore
from tests.rehearsal.charts import config, config_map

ORDER = '{{ keys (dict "x" 1 "y" 2 "z" 3 "w" 4 "v" 5 "u" 6) | join "," }}'
FROZEN = """
id: frozen
check: cel
steps: [upgrade]
with: {match: ConfigMap/*, assert: "oldObject == null || object.data == oldObject.data"}
"""


def job(note, image="one"):
    return (
        "---\napiVersion: batch/v1\nkind: Job\nmetadata: {name: seed}\nspec:\n  template:\n"
        f"    metadata:\n      annotations:\n        note: '{note}'\n"
        f"    spec: {{restartPolicy: Never, containers: [{{name: seed, image: {image}}}]}}\n"
    )


def claim(name, size="1Gi"):
    return (
        f"---\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: {name}\n"
        f"spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}\n"
    )


def moved(report):
    assert report.error is None, report.error
    return sorted(
        {(one.state, one.severity, one.policy) for one in report.findings if one.state != "existing"}
    )


def changed(report):
    rows = [(row, ref) for change in report.changes for row in change.objects for ref in row.objects]
    return sorted({(row.verb, str(ref), " ".join(one.field for one in row.fields)) for row, ref in rows})


@pytest.fixture
def against(repo, tmp_path):
    """Reviews a head against a base, with a cache of the test's own."""

    def review(base, head, before=lambda check: None):
        def check(**request):
            return repo.check(store=FolderStore(tmp_path / "cache"), **request)

        repo.chart(base)
        repo.write(config(steps="[install, upgrade]") | {".daytwo/policies/own.yaml": FROZEN})
        commit = repo.commit()
        before(check)
        repo.chart(head)
        return check(base=commit)

    return review


def test_a_base_that_was_rendered_earlier_is_no_change(against):
    stamp = "{{ now | unixEpoch }}"
    base = job(stamp) + claim(f"store{stamp}") + "---\n" + config_map("built", at=stamp)

    def warm(check):
        check(base="HEAD")

    report = against(base, {"more.yaml": config_map("more", a="b")}, warm)
    assert moved(report) == []
    assert changed(report) == [("added", "ConfigMap/more", "")]


def test_map_order_and_chance_are_no_change(against):
    sometimes = "{{ if eq (randInt 0 2) 0 }}\n" + claim("spare") + "{{ end }}\n"
    base = job(ORDER) + sometimes + "---\n" + config_map("hosts", all=ORDER)
    report = against(base, {"more.yaml": config_map("more", a="b")})
    assert moved(report) == []
    assert changed(report) == [("added", "ConfigMap/more", "")]


def test_random_names_are_no_change_and_hide_no_real_one(against):
    drawn = claim("store{{ randAlpha 6 | lower }}") + claim("{{ randAlpha 9 | lower }}")
    note = "{{ randAlpha 9 }}"
    report = against(
        drawn + claim("storefronts") + job(note), drawn + claim("warehouse") + job(note, image="two")
    )
    assert moved(report) == [("new", "error", "data-loss"), ("new", "error", "immutable-fields")]
    lost = [one.objects for one in report.findings if (one.state, one.policy) == ("new", "data-loss")]
    assert [ref.name for refs in lost for ref in refs] == ["storefronts"]
    assert changed(report) == [
        ("added", "PersistentVolumeClaim/warehouse", ""),
        ("changed", "Job/seed", "spec.template.spec.containers[0].image"),
        ("removed", "PersistentVolumeClaim/storefronts", ""),
    ]


def test_map_order_that_the_change_brings_is_new(against):
    report = against(job(ORDER.replace("| join", "| sortAlpha | join")), job(ORDER))
    assert moved(report) == [("new", "error", "immutable-fields")]


def test_a_time_stamp_that_rises_by_one_is_no_revision():
    names = Names(frozenset({("dump-<random>", 8), ("dump-19-44-<revision>", 0)}))
    assert names.stable("dump-19-44-02") == names.stable("dump-19-45-00") == "dump-<random>"


def test_a_chart_that_cannot_vary_is_rendered_once_for_each_side(against):
    report = against(job("a"), job("b"))
    assert moved(report) == [("new", "error", "immutable-fields")]
    assert report.stats.renders == 2 + 1  # and once more for the line
