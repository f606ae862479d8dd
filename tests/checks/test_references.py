import pytest

from bot.checks.references.emptied import emptied
from tests.flux.manifests import platform, pod, release, stream, thing, unit
from tests.repos import reported

READS_KEY = pod(
    container={"env": [{"name": "P", "valueFrom": {"secretKeyRef": {"name": "db", "key": "pw"}}}]}
)
GONE = "Secret/db is renamed or removed, but still named"


def found(repo, base=None):
    report = repo.check(only=("references",), base=base)
    return [
        (severity, message)
        for state, severity, _, message in reported(report, "references")
        if state == "new"
    ]


def change(repo, before, after):
    platform(repo, before)
    base = repo.commit()
    platform(repo, after)
    return found(repo, base)


def secret(name="db", key="pw", **metadata):
    return thing("Secret", name, stringData={key: "hunter22"}, metadata=metadata)


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        (secret(), [secret("database")], [("error", GONE)]),
        (secret(annotations={"helm.sh/resource-policy": "keep"}), [], [("warning", GONE)]),
        (secret(), [thing("ExternalSecret", "db", api="external-secrets.io/v1")], []),
        (secret(), [release("db", targetNamespace="apps")], []),
        (secret(), [secret(key="password")], [("error", "Secret/db has no key pw")]),
        (secret("unrelated"), [secret(key="password")], [("warning", "Secret/db has no key pw")]),
        (secret("unrelated"), [thing("Secret", "db")], []),
        (secret("unrelated"), [], []),
    ],
)
def test_what_a_pod_reads_is_taken_away(repo, before, after, expected):
    assert change(repo, [READS_KEY, before], [READS_KEY, *after]) == expected


@pytest.mark.parametrize(
    ("mounts", "severity"), [([{"name": "v", "mountPath": "/v"}], "error"), ([], "warning")]
)
def test_only_a_volume_that_is_mounted_is_sure_to_break(repo, mounts, severity):
    user = pod(container={"volumeMounts": mounts}, volumes=[{"name": "v", "secret": {"secretName": "db"}}])
    assert change(repo, [user, secret()], [user]) == [(severity, GONE)]


def test_a_reference_is_renamed_without_its_object(repo):
    account = thing("ServiceAccount", "web")
    before, after = ([account, pod(serviceAccountName=name)] for name in ("web", "app-web"))
    message = "a reference now names ServiceAccount/app-web, which is not rendered"
    assert change(repo, before, after) == [("warning", message)]


@pytest.mark.parametrize(
    ("text", "is_told"),
    [
        ("postgres://u@db:5432/x", True),
        ("db.apps.svc.cluster.local", True),
        ("db", False),
        ("//db.org", False),
    ],
)
def test_a_renamed_service_in_an_address(repo, text, is_told):
    before, after = (
        [thing("Service", name), thing("ConfigMap", "c", data={"a": text})] for name in ("db", "sql")
    )
    assert change(repo, before, after) == [("warning", GONE.replace("Secret", "Service"))] * is_told


def test_flux_prunes_what_is_still_named_and_loses_a_folder(repo):
    units = [unit("base", prune=True), unit("web"), unit("old")]
    platform(repo, units, base=[secret()], web=[READS_KEY], old=[])
    base = repo.commit()
    platform(repo, units, base=[secret("database")])
    repo.git("mv", "old", "new")
    lost = "path old is no folder of this repository"
    assert found(repo, base) == [("error", lost)]
    repo.git("mv", "new", "old")
    assert found(repo, base) == [("error", GONE)]


def test_a_unit_that_goes_out_of_sight_removes_nothing(repo):
    platform(repo, [unit("base", prune=True), unit("web")], base=[secret()], web=[READS_KEY])
    base = repo.commit()
    repo.write({"base/kustomization.yaml": "resources: [https://git.invalid/base]"})
    assert found(repo, base) == []


UNDEFINED = "${HOST} is not defined for a, and"


def test_variables_that_nothing_defines(repo):
    data = {"a": "${HOST}", "b": "${PORT:=80} $${SHELL} $HOME"}
    unknown = {"substituteFrom": [{"kind": "Secret", "name": "elsewhere"}]}
    units = [
        unit("a", postBuild={"substitute": {"HOSTS": "x"}}),
        unit("b", "a", postBuild=unknown),
        unit("c"),
    ]
    script = pod(container={"image": "web:${TAG}", "args": ["echo ${HOME}"]})
    platform(repo, units, a=[thing("ConfigMap", "c", data=data)], c=[script])
    assert found(repo) == [
        ("warning", f"{UNDEFINED} fails the Kustomization since Flux 2.9; before that, it turns empty"),
        ("warning", "${TAG} is not defined for c, and stays as it is written"),
    ]


def controller(version, *args):
    containers = [
        {"name": "manager", "image": f"registry.test/kustomize-controller:v{version}", "args": args}
    ]
    spec = {"template": {"spec": {"containers": containers}}}
    return thing("Deployment", "kustomize-controller", api="apps/v1", spec=spec)


@pytest.mark.parametrize(
    ("flux", "installed", "strict"),
    [
        ("2.9", [], True),
        ("2.8", [], False),
        ("2.8", [controller("1.9.1")], True),
        ("2.9", [controller("1.9.1", "--feature-gates=StrictPostBuildSubstitutions=false")], False),
    ],
)
def test_an_undefined_variable_is_an_error_where_flux_is_known_to_be_strict(repo, flux, installed, strict):
    units = [unit("a", postBuild={"substitute": {"PORT": "80"}}), *installed]
    platform(repo, units, a=[thing("ConfigMap", "c", data={"a": "${HOST}"})])
    repo.write({".daytwo/policies/flux.yaml": f"id: api-versions\nwith: {{releases: {{flux: '{flux}'}}}}"})
    expected = ("error", "fails the Kustomization") if strict else ("warning", "turns empty")
    assert found(repo) == [(expected[0], f"{UNDEFINED} {expected[1]}")]


def test_where_flux_puts_objects(repo):
    units = [unit(name, targetNamespace="default") for name in "abc"] + [unit("d")]
    folders = {"a": [pod()], "b": [thing("Namespace", "sandbox", None)], "d": [pod("nowhere", None)]}
    platform(repo, units, c=[pod("any", "${NS:=apps}"), pod("none", None), pod("same", "default")], **folders)
    assert found(repo) == [
        ("error", "d applies an object with no namespace, which Flux refuses"),
        ("warning", "targetNamespace of a replaces namespace apps with default"),
        ("warning", "targetNamespace of b replaces namespace sandbox with default"),
    ]


@pytest.mark.parametrize(
    ("written", "place"),
    [
        (unit("marker", targetNamespace="default"), None),
        (unit("marker", targetNamespace="apps"), "namespace apps"),
        (
            unit("marker", targetNamespace="default", kubeConfig={"secretRef": {"name": "far"}}),
            "namespace default of the cluster of flux/far",
        ),
        (thing("ConfigMap", "done", data={"a": "b"}), "namespace apps"),
        (thing("ConfigMap", "done", data={}), None),  # a copy of what it seeks
    ],
)
def test_a_lookup_that_misses_what_the_release_writes(repo, written, place):
    lookup = '{{ $_ := lookup "v1" "ConfigMap" "default" "done" }}\n'
    platform(repo, lookup + stream(written), marker=[thing("ConfigMap", "done", None)])
    message = f"lookup seeks ConfigMap/done in namespace default, but the release writes it to {place}"
    assert found(repo) == [("warning", message)] * bool(place)


def test_a_chart_may_read_the_release_that_deploys_it_to_deploy_another(repo):
    lookup = '{{ $_ := lookup "helm.toolkit.fluxcd.io/v2" "HelmRelease" "default" "app" }}\n'
    platform(repo, lookup + stream(release("app")))
    assert found(repo) == []


def test_a_renamed_value_turns_a_field_empty(repo):
    template = stream(thing("Secret", "db", stringData={"pw": "{{ .Values.password }}"}))
    repo.chart(template, "password: hunter22")
    base = repo.commit()
    repo.chart(template, "auth: {password: hunter22}")
    [finding] = repo.check(only=("references",), base=base).findings
    assert (finding.severity, finding.message) == ("warning", "the change turns a value empty")
    assert (finding.field, finding.details) == ("stringData.pw", ())


def test_a_null_that_the_change_types_is_meant_and_one_from_a_value_is_not(repo):
    board = """
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: board}
        data:
          board.json: '{"uid": UID, "title": {{ toJson .Values.title }} }'
        """
    repo.chart({"board.yaml": board.replace("UID", '"b1"')}, "title: Shop")
    base = repo.commit()
    repo.chart({"board.yaml": board.replace("UID", "null")}, "title: null")
    assert found(repo, base) == [("warning", 'the change turns "Shop" empty')]


def test_one_value_that_turns_empty_in_many_fields_is_one_finding(repo):
    template = stream(*(thing("ConfigMap", name, data={name: "{{ .Values.ip }}"}) for name in "ab"))
    repo.chart(template, "ip: 192.0.2.1")
    base = repo.commit()
    repo.chart(template, "address: 192.0.2.1")
    assert found(repo, base) == [("warning", 'the change turns "192.0.2.1" empty')]


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("web:1", "web:", ()),
        ("http://db:80", "http://%!s(<nil>):80", ()),
        ({"cpu": 1}, None, ()),
        ("db:\n  host: a", "db:\n  host:", ("db", "host")),
        ([{"name": "A", "value": "1"}], [{"name": "B"}, {"name": "A", "value": ""}], (1, "value")),
        ([{"name": "A", "value": "1"}], [{"name": "B", "value": ""}], None),
        (["a", ""], ["", "a"], None),
        ({"a": "b"}, {}, None),
        ("", None, None),
        (1, 0, None),
    ],
)
def test_what_counts_as_turning_empty(old, new, path):
    assert [at[1:] for at, _, _ in emptied({"x": old}, {"x": new})] == [path] * (path is not None)


@pytest.mark.parametrize(
    "annotation", ["helm.sh/resource-policy: keep", "helm.sh/hook: 'pre-install,pre-upgrade'"]
)
def test_a_secret_that_is_rendered_only_while_absent_and_stays_is_no_finding(repo, annotation):
    once = f"""
        {{{{- if not (lookup "v1" "Secret" .Release.Namespace "db") }}}}
        apiVersion: v1
        kind: Secret
        metadata:
          name: db
          namespace: {{{{ .Release.Namespace }}}}
          annotations: {{{annotation}}}
        stringData: {{pw: hunter22}}
        {{{{- end }}}}
        """
    reader = """
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec: {containers: [{name: web, image: web, envFrom: [{secretRef: {name: db} }]}]}
        """
    repo.chart({"secret.yaml": once, "pod.yaml": reader})
    base = repo.commit()
    assert reported(repo.check(only=("references", "stable-flag"))) == []

    repo.chart({"secret.yaml": ""})
    assert found(repo, base) == [("warning", GONE)]


def test_one_field_that_turns_empty_in_many_objects_is_one_finding(repo):
    before = [thing("ConfigMap", name, metadata={"labels": {"role": name}}) for name in "abc"]
    after = [thing("ConfigMap", name, metadata={"labels": {"role": ""}}) for name in "abc"]
    assert change(repo, before, after) == [("warning", "the change turns a value empty")]


def test_a_hook_runs_before_what_it_needs(repo):
    def hook(events, weight=0):
        return {"annotations": {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}}

    def needing(name, events):
        return pod(name, serviceAccountName=name) | {
            "metadata": {"name": name, "namespace": "apps"} | hook(events)
        }

    accounts = {"regular": {}, "heavier": hook("pre-install", 1), "lighter": hook("pre-install", -1)}
    objects = [thing("ServiceAccount", name, metadata=metadata) for name, metadata in accounts.items()]
    objects += [needing(name, "pre-install") for name in (*accounts, "elsewhere")]
    objects += [thing("ServiceAccount", name) for name in ("afterwards", "installed")]
    platform(repo, [*objects, needing("afterwards", "post-install"), needing("installed", "pre-upgrade")])
    late = "a hook needs ServiceAccount/{}, which the release creates only after that hook has finished"
    assert sorted(found(repo)) == [("error", late.format(name)) for name in ("heavier", "regular")]
