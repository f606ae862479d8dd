import pytest

from bot.templates.usage import of_text
from tests.repos import reported

CHANCE = "a value is drawn by chance"
CLOCK = "a value follows the clock"
ORDER = "a value follows map order"
REVISION = "a value follows the revision"
FLIP = "a value flips once"
LOOKUP = "lookup does not give back what it stored"
BLIND = "lookup finds nothing when it renders"

CHANGES = "every release changes the manifest"
RESTARTS = "every release restarts pods"
REGENERATES = "every release regenerates a Secret"
LOOPS = "the operator upgrades in an endless loop"
DRIFTS = "permanent drift under Argo CD"


def config_map(name, data, kind="ConfigMap", section="data", annotations=""):
    metadata = f"metadata:\n  name: {name}\n  annotations: {{ {annotations} }}"
    return f"---\napiVersion: v1\nkind: {kind}\n{metadata}\n{section}:\n  {data}\n"


def secret(name, data, section="stringData", annotations=""):
    return config_map(name, data, "Secret", section, annotations)


def deployment(name, pod):
    head = f"---\napiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}"
    return f"{head}\nspec:\n  template:\n    {pod}\n"


def stored(kind, name, key):
    return f'(lookup "v1" "{kind}" .Release.Namespace "{name}" | dig "data" "{key}" "")'


def review(repo, deployer="helm", **request):
    repo.write({".daytwo.yaml": f"version: 1\ncharts: [{{path: chart, deployer: {deployer}}}]"})
    return repo.check(only=("converges",), **request)


def found(report):
    assert report.error is None, report.error
    return {
        (name, finding.field): (finding.severity, finding.message)
        for finding in report.findings
        for name in [ref.name for ref in finding.objects] or [None]
    }


EVERY_ROW = (
    secret("random", "password: {{ randAlphaNum 20 | quote }}")
    + secret(
        "kept",
        f"password: {{{{ {stored('Secret', 'kept', 'password')} | default (uuidv4 | b64enc) }}}}",
        "data",
    )
    + config_map("stamp", "revision: r{{ .Release.Revision }}")
    + config_map("flag", "upgrading: '{{ .Release.IsUpgrade }}'")
    + config_map("comment", "same: text  # {{ uuidv4 }}")
    + config_map("hook", "id: {{ uuidv4 }}", annotations="helm.sh/hook: pre-upgrade")
    + deployment("rolls", "metadata: {annotations: {revision: r{{ .Release.Revision }} }}")
)


@pytest.mark.parametrize("deployer", ["helm", "flux"])
def test_helm_and_flux_mind_secrets_and_restarts(repo, deployer):
    repo.chart(EVERY_ROW)
    assert found(review(repo, deployer)) == {
        ("random", "stringData.password"): ("error", f"{REGENERATES}: {CHANCE}"),
        ("stamp", "data.revision"): ("info", f"{CHANGES}: {REVISION}"),
        ("flag", "data.upgrading"): ("info", f"one more release changes the manifest: {FLIP}"),
        ("rolls", "spec.template.metadata.annotations.revision"): ("warning", f"{RESTARTS}: {REVISION}"),
    }


def test_an_operator_compares_raw_text_with_a_blind_dry_run(repo):
    repo.chart(EVERY_ROW)
    expected = {
        ("random", "stringData.password"): ("error", f"{LOOPS}: {CHANCE}"),
        ("stamp", "data.revision"): ("error", f"{LOOPS}: {REVISION}"),
        ("flag", "data.upgrading"): ("warning", f"the operator upgrades once more: {FLIP}"),
        ("comment", None): ("error", f"{LOOPS}: {CHANCE}"),
        ("rolls", "spec.template.metadata.annotations.revision"): ("error", f"{LOOPS}: {REVISION}"),
    }
    assert found(review(repo, "operator")) == expected | {
        ("kept", "data.password"): ("error", f"{LOOPS}: {BLIND}")
    }
    repo.write({".daytwo/policies/converges.yaml": "id: converges\nwith: {dry_run: server}"})
    assert found(review(repo, "operator")) == expected


def test_argo_cd_knows_no_revision_and_no_lookup(repo):
    repo.chart(EVERY_ROW)
    assert found(review(repo, "argocd")) == {
        ("random", "stringData.password"): ("error", f"{DRIFTS}: {CHANCE}"),
        ("kept", "data.password"): ("error", f"{DRIFTS}: {BLIND}"),
    }


@pytest.mark.parametrize(
    ("deployer", "expected"),
    [("helm", ("error", f"{REGENERATES}: {CHANCE}")), ("argocd", ("error", f"{DRIFTS}: {CHANCE}"))],
)
def test_chance_that_the_scan_misses_is_still_found(repo, deployer, expected):
    repo.chart(secret("s", 'id: {{ tpl (print "{{ uuid" "v4 }}") . }}'))
    assert found(review(repo, deployer)) == {("s", "stringData.id"): expected}


@pytest.mark.parametrize(
    ("deployer", "severity", "effect"),
    [("helm", "warning", CHANGES), ("operator", "error", LOOPS), ("argocd", "error", DRIFTS)],
)
def test_the_clock_shows_at_any_resolution_up_to_a_day(repo, deployer, severity, effect):
    repo.chart(
        config_map("epoch", "at: {{ now | unixEpoch | quote }}")
        + config_map("day", 'on-day: {{ now | date "Jan 2, 2006" | quote }}')
        + config_map("hashed", 'sum: {{ now | date "2006-01-02" | sha256sum | quote }}')
    )
    places = [("epoch", "data.at"), ("day", "data.on-day"), ("hashed", "data.sum")]
    assert found(review(repo, deployer)) == dict.fromkeys(places, (severity, f"{effect}: {CLOCK}"))


def test_a_date_in_utc_follows_the_clock(repo):
    repo.chart(config_map("day", 'utc: {{ dateInZone "2006-01-02" now "UTC" | quote }}'))
    assert found(review(repo)) == {
        ("day", "data.utc"): ("warning", f"every release changes the manifest: {CLOCK}")
    }


SHUFFLED = (
    config_map("joined", 'hosts: {{ keys .Values.hosts | join "," }}')
    + config_map("sorted", 'hosts: {{ keys .Values.hosts | sortAlpha | join "," }}')
    + deployment("web", "spec: {volumes: [{{ range keys .Values.hosts }}{name: {{ . }} },{{ end }}]}")
    + "{{ range keys .Values.hosts }}\n"
    + config_map("host-{{ . }}", "a: b")
    + "{{ end }}"
)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("deployer", "severity", "text", "pods"),
    [
        ("helm", "warning", CHANGES, RESTARTS),
        ("operator", "error", LOOPS, LOOPS),
        ("argocd", "error", DRIFTS, DRIFTS),
    ],
)
def test_map_order_is_told_at_the_list_not_at_the_items_that_luck_moved(repo, deployer, severity, text, pods):
    repo.chart(SHUFFLED, "hosts: {a: 1, b: 1, c: 1, d: 1, e: 1, f: 1, g: 1}")
    documents = {(None, None): ("error", f"{LOOPS}: documents follow map order")}
    assert found(review(repo, deployer)) == {
        ("joined", "data.hosts"): (severity, f"{text}: {ORDER}"),
        ("web", "spec.template.spec.volumes"): (severity, f"{pods}: {ORDER}"),
    } | (documents if deployer == "operator" else {})


def test_a_lookup_that_does_not_give_back_what_it_stored(repo):
    repo.chart(
        secret(
            "twice",
            f"key: {{{{ {stored('Secret', 'twice', 'key')} | default (randAlpha 9) | b64enc }}}}",
            "data",
        )
        + secret("other-key", f"key: {{{{ {stored('Secret', 'other-key', 'kee')} | default uuidv4 }}}}")
        + secret("wiped", "key: '{{ if .Release.IsInstall }}{{ uuidv4 }}{{ end }}'")
        + secret("mode", "key: {{ if .Release.IsInstall }}install{{ else }}upgrade{{ end }}")
        + f"{{{{ if not {stored('ConfigMap', 'flaps', 'a')} }}}}\n{config_map('flaps', 'a: b')}{{{{ end }}}}"
    )
    report = review(repo)
    assert found(report) == {
        ("twice", "data.key"): ("error", f"every release corrupts a Secret: {LOOKUP}"),
        ("other-key", "stringData.key"): ("error", f"{REGENERATES}: {CHANCE}"),
        ("wiped", "stringData.key"): (
            "error",
            "one more release corrupts a Secret: the value that the install drew by chance is not kept",
        ),
        ("mode", "stringData.key"): ("info", f"one more release changes the manifest: {FLIP}"),
        ("flaps", None): ("warning", f"{CHANGES}: {LOOKUP}"),
    }
    details = [line for finding in report.findings for line in finding.details]
    assert "lookup reads Secret/other-key, but does not give back what it stored here" in details


def test_a_secret_may_move_from_string_data_to_data_or_leave_it_out(repo):
    old = stored("Secret", "moved", "key")
    repo.chart(
        f"{{{{ if {old} }}}}\n{secret('moved', f'key: {{{{ {old} }}}}', 'data')}"
        f"{{{{ else }}}}\n{secret('moved', 'key: {{ uuidv4 }}')}{{{{ end }}}}\n"
        + secret("left-out", "{{ if .Release.IsInstall }}key: {{ uuidv4 }}{{ end }}")
    )
    assert found(review(repo)) == {
        ("left-out", "stringData"): ("info", f"one more release changes the manifest: {FLIP}")
    }


def test_what_settles_at_the_third_release_is_a_flip(repo):
    state = stored("Secret", "state", "phase")
    phases = f"{{{{ $was := {state} | b64dec }}}}"
    phases += '{{ $now := get (dict "" "a" "a" "ab" "ab" "abc") $was | default $was }}'
    repo.chart(
        f"{phases}\n{secret('state', 'phase: {{ $now }}')}"
        f'{{{{ if eq $now "ab" }}}}\n{config_map("one-shot", "a: b")}{{{{ end }}}}'
    )
    changes = "one more release changes the manifest"
    assert found(review(repo)) == {
        ("state", "stringData.phase"): ("info", f"{changes}: {FLIP}"),
        ("one-shot", None): ("info", f"{changes}: {FLIP}"),
    }


def test_a_checksum_of_the_revision_in_a_secret_that_lookup_reads_is_no_corruption(repo):
    data = "revision: r{{ .Release.Revision }}\n  sum: s{{ print .Release.Revision | sha256sum }}"
    repo.chart(f"{{{{ $_ := {stored('Secret', 'state', 'sum')} }}}}\n{secret('state', data)}")
    places = [("state", "stringData.revision"), ("state", "stringData.sum")]
    assert found(review(repo)) == dict.fromkeys(places, ("info", f"{CHANGES}: {REVISION}"))


def test_growth_is_told_once_at_the_place_that_grows(repo):
    nested = f'dict "a" 1 "previous" ({stored("ConfigMap", "nested", "state")} | fromYaml) | toYaml | quote'
    repo.chart(
        config_map("nested", f"state: {{{{ {nested} }}}}")
        + config_map("log", f"lines: {{{{ {stored('ConfigMap', 'log', 'lines')} }}}} {{{{ uuidv4 }}}}")
    )
    grows = ("error", "an object grows with every release")
    assert found(review(repo)) == {("nested", "data.state.previous"): grows, ("log", "data.lines"): grows}


def test_the_key_is_named_inside_embedded_yaml_and_no_value_is_shown(repo):
    layout = r"db:\n  user: marker-user\n  password: marker-%s\ntokens:\n  marker-%s: a"
    text = f'{{{{ printf "{layout}" uuidv4 uuidv4 | b64enc }}}}'
    repo.chart(secret("settings", f"config.yaml: {text}", "data"))
    report = review(repo)
    assert found(report) == {
        ("settings", 'data["config.yaml"].db.password'): ("error", f"{REGENERATES}: {CHANCE}"),
        ("settings", 'data["config.yaml"].tokens'): ("error", f"{REGENERATES}: {CHANCE}"),
    }
    assert "marker" not in repr(report)


def test_a_hook_counts_only_as_a_secret_that_upgrades_rewrite_and_pods_use(repo):
    repo.chart(
        secret("used", "key: {{ uuidv4 }}", annotations="helm.sh/hook: 'pre-install,pre-upgrade'")
        + secret("spare", "key: {{ uuidv4 }}", annotations="helm.sh/hook: pre-upgrade")
        + secret("once", "key: {{ uuidv4 }}", annotations="helm.sh/hook: pre-install")
        + deployment("web", "spec: {volumes: [{secret: {secretName: used}}, {secret: {secretName: once}}]}")
    )
    assert found(review(repo)) == {
        ("used", "stringData.key"): ("warning", f"every release rewrites a hook's Secret: {CHANCE}")
    }


def test_a_stamp_in_many_fields_and_names_is_one_finding(repo):
    stamped = config_map("unit-{{ . }}-{{ $.Release.Revision }}", "key-{{ . }}: r{{ $.Release.Revision }}")
    repo.chart(f"{{{{ range until 40 }}}}\n{stamped}{{{{ end }}}}")
    report = review(repo)
    assert reported(report) == [("new", "info", "converges", f"{CHANGES}: {REVISION}")]
    assert len(report.findings[0].objects) == 40


def test_chance_at_the_base_stays_existing_and_a_graver_cause_is_new(repo):
    job = "---\napiVersion: batch/v1\nkind: Job\nmetadata:\n  name: migrate-{{ randAlpha 8 | lower }}\n"
    known = secret("known", "key: {{ uuidv4 }}") + job
    repo.chart(known + secret("worse", "key: r{{ .Release.Revision }}"))
    base = repo.commit()
    repo.chart(known + secret("worse", "key: {{ uuidv4 }}"))
    assert sorted(
        (state, severity, message) for state, severity, _, message in reported(review(repo, base=base))
    ) == [
        ("existing", "error", f"{REGENERATES}: {CHANCE}"),
        ("existing", "info", f"{CHANGES}: {CHANCE}"),
        ("fixed", "info", f"{CHANGES}: {REVISION}"),
        ("new", "error", f"{REGENERATES}: {CHANCE}"),
    ]


@pytest.mark.parametrize(
    ("source", "is_unsorted"),
    [
        ("# the keys and values are set now\nname: {{ .Values.keys }} {{/* keys .Values.a */}}", False),
        ("{{ keys .Values.a | sortAlpha }} {{ len (keys .Values.a) }} {{ .Values.a | keys | len }}", False),
        ("{{ range (keys .Values.a | uniq | sortAlpha) }} {{ sortAlpha (keys $a) }}", False),
        ("{{ range $key := keys $a }}", True),
        ("{{ .Values.a | values | first }}", True),
        ('{{ join "," (keys $a) }} {{ keys $b | sortAlpha }}', True),
    ],
)
def test_only_a_call_that_is_not_sorted_follows_map_order(source, is_unsorted):
    assert ("order" in of_text(source, is_template=True).traits) == is_unsorted


@pytest.mark.parametrize(
    ("name", "policy", "spec", "expected"),
    [
        ("{{ .Release.Revision }}", "before-hook-creation", "{}", ["piles-up"]),
        ("{{ randAlpha 6 | lower }}", "hook-failed", "{ttlSecondsAfterFinished: 86400}", ["piles-up"]),
        ("{{ .Release.Revision }}", "hook-succeeded", "{}", []),
        ("{{ .Release.Revision }}", "before-hook-creation", "{ttlSecondsAfterFinished: 60}", []),
        ("1", "before-hook-creation", "{}", []),
    ],
)
def test_a_hook_with_a_new_name_each_time_piles_up(repo, name, policy, spec, expected):
    annotations = f"{{helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: {policy}}}"
    job = f"apiVersion: batch/v1\nkind: Job\nspec: {spec}\nmetadata:\n  annotations: {annotations}\n"
    repo.chart(f"{job}  name: migrate-{name}\n")
    assert [one.code for one in repo.check(only=("converges",)).findings] == expected
