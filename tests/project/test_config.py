import textwrap
from datetime import date

import pytest
import yaml

from bot.git.tree import FolderTree
from bot.model.findings import Location
from bot.model.scenario import Project, Scenario, WaiverRule
from bot.plumbing.errors import CannotCheck
from bot.project.config import ConfigFile, find_config, load_project
from tests.repos import Repo

WHOLE = """\
version: 1
mode: advisory
charts:
  - path: charts/web
    release: site
    namespace: prod
    helm: "3.20"
    kube: "1.30"
    deployer: flux
    upgrade_from: ["1.10"]
    cluster: [fixtures/*.yaml]
    sources: [self]
    scenarios:
      - name: large
        values: [large.yaml]
        set: [a=1]
        toggles: [units.*.enabled]
        steps: [install]
        namespace: other
waivers:
  - {policy: renders, object: Job/x, chart: charts/web, reason: known, expires: "2027-03-01"}
"""


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("config") / "repo")
    repo.chart("", path="charts/web", name="web")
    repo.chart("", path="charts/db", name="db")
    files = [
        "large.yaml",
        "fixtures/a.yaml",
        "fixtures/deep/b.yaml",
        "test-values/one/v.yaml",
        "test-values/two/v.yaml",
    ]
    repo.write({f"charts/web/{name}": "" for name in files} | {"lib/Chart.yaml": "type: library"})
    return FolderTree(repo.path)


def load(tree, text, lenient=False):
    content = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
    return load_project(tree, ConfigFile("c.yaml", content), lenient)


def web(tree, keys, **options):
    return load(tree, f"version: 1\ncharts:\n- {{path: charts/web, {keys}}}", **options).scenarios


def problems(tree, text):
    with pytest.raises(CannotCheck) as error:
        load(tree, text)
    return str(error.value).splitlines()


def test_every_key(tree):
    scenario = Scenario(
        "charts/web",
        "large",
        "site",
        "other",
        values=("charts/web/large.yaml",),
        set=("a=1",),
        helm="3.20",
        kube="1.30",
        deployer="flux",
        upgrade_from=("1.10",),
        fixtures=("charts/web/fixtures/a.yaml",),
        steps=("install",),
        toggles=("units.*.enabled",),
        sources=("self",),
    )
    waiver = WaiverRule(
        "renders", "known", Location("c.yaml", 21), "Job/x", "charts/web", None, date(2027, 3, 1)
    )
    assert load(tree, WHOLE) == Project((scenario,), (waiver,), advisory=True)


@pytest.mark.parametrize(
    "saved",
    [
        WHOLE.replace("\n", "\r\n").encode("utf-8-sig"),
        WHOLE.encode("utf-16"),
        WHOLE.replace('"', ""),
        WHOLE.replace("[", "").replace("]", ""),
        WHOLE.replace("flux", "Flux").replace("advisory", "ADVISORY").replace("install", "Install"),
        WHOLE.replace("version: 1", 'version: "1"').replace('"1.30"', "v1.30"),
        WHOLE.replace("charts/web", "./charts/web/"),
        WHOLE.replace("charts/web", ".\\charts\\web").replace("fixtures/", "fixtures\\"),
        WHOLE.replace("  - path", "    path").replace("  - {policy", "    {policy"),
        WHOLE.replace("deployer: flux", "<<: {deployer: flux, release: overridden}"),
        WHOLE + "---\n# nothing more\n",
    ],
    ids="crlf-bom utf-16 bare one-string case quoted slashes windows no-dash merge empty-document".split(),  # noqa: SIM905
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tree, saved):
    assert load(tree, saved) == load(tree, WHOLE)


def test_a_key_with_everything_commented_out_says_nothing(tree):
    assert load(tree, "version: 1\ncharts:\nwaivers:\n# - policy: x\n") == load_project(tree, None)


def test_a_named_scenario_takes_the_place_of_a_discovered_one(tree):
    one, two = web(tree, "scenarios: [{name: two, namespace: x}, {discover: test-values/*, steps: install}]")
    assert (one.name, one.steps) == ("one", ("install",))
    assert two == Scenario("charts/web", "two", "web", "x", ("charts/web/test-values/two/v.yaml",))


def test_values_follow_discovered_ones_and_replace_a_named_scenarios(tree):
    found = web(tree, "scenarios: [{discover: test-values/*, values: large.yaml}, {name: two, values: []}]")
    assert [one.values for one in found] == [
        ("charts/web/test-values/one/v.yaml", "charts/web/large.yaml"),
        (),
    ]


def test_a_scenario_with_no_name_is_named_after_its_values(tree):
    assert [one.name for one in web(tree, "scenarios: [{values: large.yaml}, {set: a=1}]")] == [
        "large",
        "default",
    ]


def test_fixtures_are_found_at_any_depth(tree):
    assert web(tree, "cluster: fixtures/**/*.yaml")[0].fixtures == (
        "charts/web/fixtures/a.yaml",
        "charts/web/fixtures/deep/b.yaml",
    )


def test_a_chart_listed_by_its_path_leaves_a_glob(tree):
    found = load(
        tree, "version: 1\ncharts: [{path: charts/db, namespace: a}, {path: charts/*, namespace: b}]"
    )
    assert {(one.chart, one.namespace) for one in found.scenarios} == {
        ("charts/db", "a"),
        ("charts/web", "b"),
    }


@pytest.mark.parametrize(
    ("paths", "charts"),
    [
        (["!charts/db"], {"charts/web"}),
        (["!./charts/d*/", "charts/*"], {"charts/web"}),
        (["charts/db", "!charts/*"], {"charts/db"}),
    ],
)
def test_charts_can_be_left_out(tree, paths, charts):
    text = yaml.safe_dump({"version": 1, "charts": [{"path": path} for path in paths]})
    assert {one.chart for one in load(tree, text).scenarios} == charts


@pytest.mark.parametrize("name", ["daytwo.yaml", ".Daytwo.yml", ".daytwo.yaml.txt", ".daytwo/config.yaml"])
def test_a_misnamed_config_is_not_passed_over(repo, name):
    repo.write({name: "kind: HelmRelease"})
    assert load_project(FolderTree(repo.path), None) == Project()
    repo.write({name: "version: 1"})
    assert load_project(FolderTree(repo.path), None, lenient=True) == Project()
    with pytest.raises(CannotCheck, match=f"^{name}: .* rename it"):
        load_project(FolderTree(repo.path), None)


def test_lenient_leaves_out_what_is_not_there(tree):
    text = """
        version: 1
        charts:
          - path: gone
          - path: charts/web
            cluster: [gone/*]
            scenarios: [{discover: gone/*}, {name: a, values: gone.yaml}, {name: b}]
    """
    assert load(tree, text, lenient=True).scenarios == (Scenario("charts/web", "b", "web"),)


def test_all_errors_are_reported_at_once(tree):
    text = """
        version: 2
        charts:
          - path: charts/wbe
          - path: lib
          - pth: charts/db
          - path: charts/web
            kube: latest
            namespace: a
            namespace: b
            steps: [install, upgarde]
            cluster: fixture/*.yaml
            scenarios:
              - {name: a, values: [larg.yaml, charts/web/large.yaml, fixtures, ../../../x.yaml]}
              - {name: b, set: {a: 1}}
              - {name: c}
              - {name: c}
              - just-a-name
        waivers:
          - policy: renders
          - {policy: renders, reason: " ", expires: 2027-02-30}
    """
    assert problems(tree, text) == [
        "c.yaml:1: version: 2 is not valid; expected one of: 1",
        'c.yaml:3: charts[0].path: no chart at "charts/wbe"; did you mean "charts/web"?',
        "c.yaml:4: charts[1].path: lib is a library chart, which cannot be released",
        'c.yaml:5: charts[2].pth: unknown key; did you mean "path"?',
        'c.yaml:7: charts[3].kube: "latest" is not valid; write it like "1.31"',
        "c.yaml:9: charts[3].namespace: duplicate key, first on line 8",
        'c.yaml:10: charts[3].steps[1]: "upgarde" is not valid; did you mean "upgrade"?',
        'c.yaml:11: charts[3].cluster[0]: no file matches "charts/web/fixture/*.yaml"; '
        'did you mean "fixtures/*.yaml"?',
        'c.yaml:13: charts[3].scenarios[0].values[0]: no file at "charts/web/larg.yaml"; '
        'did you mean "large.yaml"?',
        'c.yaml:13: charts[3].scenarios[0].values[1]: no file at "charts/web/charts/web/large.yaml"; '
        "paths under a chart are relative to it",
        'c.yaml:13: charts[3].scenarios[0].values[2]: "charts/web/fixtures" is a folder; name its files',
        'c.yaml:13: charts[3].scenarios[0].values[3]: "../../../x.yaml" is outside the repository',
        'c.yaml:14: charts[3].scenarios[1].set[0]: expected text, found a mapping; write it like "key=value"',
        'c.yaml:16: charts[3].scenarios[3].name: a second scenario named "c"',
        'c.yaml:17: charts[3].scenarios[4]: expected a mapping (key: value), found "just-a-name"; '
        'write it like `- name: "just-a-name"`',
        'c.yaml:19: waivers[0]: "reason" is missing. Why the finding is acceptable.',
        'c.yaml:20: waivers[1].reason: " " is not valid; write it like "recreated by hand"',
        'c.yaml:20: waivers[1].expires: "2027-02-30" is not valid; write it like "2027-03-01"',
    ]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (b"# nothing\n", 1, "it needs at least `version: 1`"),
        (b"version: 1\ncharts:\n\t- path: x\n", 3, "indent with spaces, not tabs"),
        (b"version: 1\ncharts:\n- path: *\n", 3, "quote text that begins with * or !"),
        (b"version: 1\nwaivers:\n- reason: see: this\n", 3, 'quote text that holds ": "'),
        (b"version: 1\n<<<<<<< a\nmode: gate\n=======\n", 3, "merge conflict"),
        (b"version: 1\n---\nid: x\n", 3, "policies go in .daytwo/policies/"),
        ("version: 1\nmode:\xa0gate\ncharts: []".encode(), 3, "no-break space"),
        (b"```yaml\nversion: 1\n```", 1, "Markdown fence"),
        (b"version: 1\nwaivers: [{policy: a, reason: known, and fine}]", 2, "quote text that holds a comma"),
        (b"- version: 1\n", 1, "found a list"),
        (b"version: 1\ncharts: [charts/db]", 2, 'write it like `- path: "charts/db"`'),
        (b"version: 1\ncharts: [{path: charts/db, scenarios: [{values: {a: 1}}]}]", 2, "prod-values.yaml"),
        (b"version: 1\npolicies: []", 2, "policies go in .daytwo/policies/"),
        (b"version: 1\nexclude: [charts/db]", 2, '`- path: "!charts/old"`'),
        (b"version: 1\ncharts: [{path: '!charts/bd'}]", 2, 'no chart at "charts/bd"'),
        (b"version: 1\ncharts: [{path: '!charts/db', steps: install}]", 2, "left out has no settings"),
        (
            b"version: 1\ncharts: [{path: charts/db}, {path: charts/db}]",
            2,
            'twice with the scenario "default"',
        ),
        (b"version: 1 # caf\xe9\n", None, "UTF-8"),
        (b"[" * 300 + b"]" * 300, None, "nested more than 200 deep"),
        (b"a: &a [" + b"1," * 200 + b"]\nb: [" + b"*a," * 200 + b"]", None, "more than 20,000 values"),
        (b"version: 1\ncharts: [{path: charts/db, kube: 1.3}]", 2, 'write it like "1.31"'),
        (b"#" * 2_000_000, None, "larger than 1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_read_says_why(tree, text, line, cause):
    [told] = problems(tree, text)
    assert told.startswith(f"{Location('c.yaml', line)}: ")
    assert cause in told


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("value", [None, True, 7, "", "/", [], [[]], [None], {}, {"path": {"name": []}}])
def test_any_value_anywhere_is_read_or_refused_with_a_place(tree, value):
    for index in range(len(list(places(yaml.load(WHOLE, yaml.CSafeLoader))))):
        config = yaml.load(WHOLE, yaml.CSafeLoader)
        holder, key = list(places(config))[index]
        holder[key] = value
        try:
            load(tree, yaml.dump(config, Dumper=yaml.CSafeDumper).encode())
        except CannotCheck as error:
            assert all(line.startswith("c.yaml:") for line in str(error).split("\n"))


def test_either_suffix_but_not_both(repo):
    repo.write({".daytwo.yml": "version: 1"})
    assert find_config(FolderTree(repo.path)) == ConfigFile(".daytwo.yml", b"version: 1")
    repo.write({".daytwo.yaml": "version: 1"})
    with pytest.raises(CannotCheck, match="keep one"):
        find_config(FolderTree(repo.path))
