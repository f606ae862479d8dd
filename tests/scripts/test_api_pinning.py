import textwrap
from contextlib import closing

from bot.checks import Overview, PolicyFiles, Version, api_pinning
from bot.git.repository import Repository
from bot.git.tree import CommitTree
from bot.model.policy import Policy
from bot.model.scenario import Project
from bot.plumbing.cache import Cache, FolderStore, Memo
from bot.report import json
from tests.repos import reported

POLICY = """
    id: capi
    check: api-pinning
    with:
      pins: {cluster.x-k8s.io: v1beta1}
      missing_fields:
        rke2controlplanes.v1beta1.controlplane.cluster.x-k8s.io: [status.updatedReplicas]
"""
MD = "machinedeployment.v1beta1.cluster.x-k8s.io"
UNPINNED = f"kubectl wait machinedeployment names no API version; the pin is {MD}"
PREFERRED = "reads status from whichever API version the server prefers"
JOB = """\
apiVersion: batch/v1
kind: Job
metadata: {name: wait}
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
      - name: wait
        image: example/tools
"""


def project(repo, files, policy=POLICY, template="", values=None):
    repo.chart(template, values)
    repo.write({".daytwo.yaml": "version: 1\ncharts: [{path: chart, steps: [install]}]\n"} | files)
    if policy:
        repo.write({".daytwo/policies/pins.yaml": policy})


def job(script):
    command = "        command:\n        - sh\n        - -c\n        - |\n"
    return JOB + command + textwrap.indent(textwrap.dedent(script).strip(), " " * 10) + "\n"


def found(report):
    assert report.error is None, report.error
    ours = [finding for finding in report.findings if finding.check == "api-pinning"]
    ours.sort(key=lambda finding: (finding.location.path, finding.location.line or 0))
    return [(str(each.location), each.state, each.severity, each.message) for each in ours]


def test_incident_an_unpinned_wait_is_reported_and_its_suggestion_is_the_fix(repo):
    call = "kubectl wait machinedeployment {{ .Release.Name }} --for=jsonpath='{.status.updatedReplicas}'=3"
    project(repo, {}, template=job(call))
    report = repo.check()
    assert found(report) == [("chart/templates/all.yaml:15", "new", "error", UNPINNED)]

    repo.commit()
    (suggestion,) = [finding.suggestion for finding in report.findings if finding.suggestion]
    assert suggestion == " " * 10 + call.replace("machinedeployment", MD)
    repo.chart(job(suggestion))
    assert reported(repo.check(base="HEAD"), "api-pinning") == [("fixed", "error", "capi", UNPINNED)]


def test_incident_a_pin_that_loses_the_field_is_reported_and_probing_both_versions_is_clean(repo):
    name = "rke2controlplane.v1beta1.controlplane.cluster.x-k8s.io"
    project(repo, {}, template=job(f"kubectl wait {name} x --for=jsonpath='{{.status.updatedReplicas}}'=3"))
    message = f"kubectl wait {name} reads status.updatedReplicas, which v1beta1 does not serve"
    assert found(repo.check()) == [("chart/templates/all.yaml:15", "new", "error", message)]

    probing = """
        n=$(kubectl get rke2controlplane x -o jsonpath='{.status.upToDateReplicas}')
        [ -n "$n" ] || n=$(kubectl get rke2controlplane x -o jsonpath='{.status.updatedReplicas}')
    """
    repo.chart(job(probing))
    assert found(repo.check()) == []
    repo.write({".daytwo/policies/pins.yaml": None})
    assert found(repo.check()) == []


def test_without_pins_only_custom_status_in_what_is_released_is_told(repo):
    reading = "kubectl wait certificate/web --for=condition=Ready\n"
    script = f"""
        {reading}\
        kubectl wait deploy/web crd/x --for=condition=Available
        kubectl delete certificate web $OTHER
        kubectl delete $KIND
        kubectl wait $KIND --for=condition=Ready
        kubectl wait certificate.v1.cert-manager.io web --for=condition=Ready
    """
    elsewhere = ["README.md", "docs/a.sh", "hack/a.sh", ".gitlab/a.sh", "test/e2e/a.sh", "vendor/a/a.sh"]
    elsewhere += ["chart/templates/NOTES.txt", ".daytwo/policies/examples/a/fail/a.sh"]
    crd = f"kind: CustomResourceDefinition\nspec:\n  about: {reading}"
    others = {".gitlab-ci.yml": f"job:\n  script:\n  - {reading}", "crds/a.yaml": crd}
    project(repo, dict.fromkeys(elsewhere, reading) | others | {"chart/wait.sh": script}, policy=None)
    assert found(repo.check()) == [
        ("chart/wait.sh:1", "new", "warning", f"kubectl wait certificate {PREFERRED}"),
        (
            "chart/wait.sh:5",
            "new",
            "info",
            "the resource of kubectl wait cannot be resolved: it comes from $KIND",
        ),
    ]


def test_api_versions_are_held_to_the_pin_and_told_once(repo):
    template = """
        apiVersion: cluster.x-k8s.io/v1beta2
        kind: Machine
        metadata: {name: a}
        spec:
          # apiVersion: cluster.x-k8s.io/v1alpha3
          ref: {kind: Cluster, apiVersion: "cluster.x-k8s.io/v1alpha4"}
          below: {kind: Other, apiVersion: controlplane.cluster.x-k8s.io/v1beta2}
          count: {{ len (lookup "cluster.x-k8s.io/v1beta2" "MachineSet" "a" "b") }}
        ---
        apiVersion: cluster.x-k8s.io/{{ .Values.version }}
        kind: MachinePool
        metadata: {name: b}
    """
    project(repo, {}, template=template, values="version: v1beta2")
    message = "{} has apiVersion cluster.x-k8s.io/{}, but the pin is cluster.x-k8s.io/v1beta1".format
    assert found(repo.check()) == [
        ("chart/templates/all.yaml:1", "new", "error", message("Machine", "v1beta2")),
        ("chart/templates/all.yaml:6", "new", "error", message("Cluster", "v1alpha4")),
        ("chart/templates/all.yaml:8", "new", "error", message("lookup of MachineSet", "v1beta2")),
        ("chart/templates/all.yaml:10", "new", "error", message("MachinePool", "v1beta2")),
    ]


def test_the_rendered_environment_settles_a_call_at_its_source_line(repo):
    template = (
        JOB
        + """\
        command: [sh, /scripts/wait.sh]
        env:
        - {name: KIND, value: {{ .Values.kind }}}
        - {name: PINNED, value: {{ .Values.kind }}.v1beta1.cluster.x-k8s.io}
        volumeMounts: [{name: scripts, mountPath: /scripts}]
      volumes: [{name: scripts, configMap: {name: scripts}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: scripts}
data:
  wait.sh: {{ tpl (.Files.Get "wait.sh") . | quote }}
"""
    )
    script = """
        kubectl wait $KIND {{ .Release.Name }} --for=condition=Ready
        kubectl wait $PINNED --for=condition=Ready
        kubectl wait {{ .Values.kind }} --for=delete
        kubectl wait $NOBODY --for=create
    """
    project(repo, {"chart/wait.sh": script}, template=template, values="kind: machinedeployment")
    assert found(repo.check()) == [
        ("chart/wait.sh:1", "new", "error", UNPINNED),
        ("chart/wait.sh:3", "new", "error", UNPINNED),
        (
            "chart/wait.sh:4",
            "new",
            "info",
            "the resource of kubectl wait cannot be resolved: it comes from $NOBODY",
        ),
    ]


def test_a_call_that_only_the_render_shows_is_told_with_its_object(repo):
    call = '{{ printf "%sctl wait machinedeployment a" "kube" }}'
    project(repo, {}, template=job(call))
    report = repo.check()
    assert found(report) == [("chart/templates/all.yaml:3", "new", "error", UNPINNED)]
    (finding,) = [finding for finding in report.findings if finding.check == "api-pinning"]
    assert ([str(ref) for ref in finding.objects], finding.scenarios) == (["Job/wait"], ("default",))


def test_a_crd_in_the_repository_gives_names_and_fields(repo):
    crd = """
        kind: CustomResourceDefinition
        spec:
          group: example.com
          names: {kind: Widget, plural: widgets, shortNames: [wg]}
          versions:
          - name: v1
            schema:
              openAPIV3Schema:
                properties:
                  spec: {x-kubernetes-preserve-unknown-fields: true}
                  status: {properties: {parts: {items: {properties: {size: {type: string}}}}}}
    """
    script = """
        kubectl get wg
        kubectl get widgets.v1.example.com -o jsonpath='{.metadata.name}{.spec.a}{.status.parts[0].size}'
        kubectl get widgets.v1.example.com -o jsonpath='{.status.parts[0].colour}'
        kubectl get gadgets
    """
    policy = "{id: own, check: api-pinning, with: {pins: {example.com: v1}}}"
    project(repo, {"crd.yaml": crd, "a.sh": script}, policy)
    assert [(place, message) for place, _, _, message in found(repo.check())] == [
        ("a.sh:1", "kubectl get wg names no API version; the pin is widgets.v1.example.com"),
        ("a.sh:3", "kubectl get widgets.v1.example.com reads status.parts.colour, which v1 does not serve"),
        (
            "a.sh:4",
            "the resource of kubectl get cannot be resolved: "
            "gadgets is no known kind, and no CRD here defines it",
        ),
    ]


def test_a_moved_call_is_not_new_but_one_more_of_it_is(repo):
    project(repo, {"a.sh": "kubectl wait machinedeployment a\n"})
    repo.commit()
    repo.write({"a.sh": "\n\n  kubectl wait \\\n  machinedeployment a\nkubectl wait machinedeployment a\n"})
    assert found(repo.check(base="HEAD")) == [
        ("a.sh:3", "existing", "error", UNPINNED),
        ("a.sh:4", "new", "error", UNPINNED),
    ]


def test_suggestions_are_certain_and_hold_no_password(repo):
    script = "kubectl -n md get md,machines.v1beta2.cluster.x-k8s.io # é\nkubectl get cluster\n"
    script += "kubectl --token hunter2 get md\n"
    project(repo, {"a.sh": b"\xef\xbb\xbf" + script.replace("\n", "\r\n").encode()})
    report = repo.check()
    mended = (
        "kubectl -n md get machinedeployments.v1beta1.cluster.x-k8s.io,machines.v1beta1.cluster.x-k8s.io # é"
    )
    suggestions = [(f.location.line, f.suggestion) for f in report.findings if f.check == "api-pinning"]
    assert sorted(suggestions) == [(1, mended), (1, mended), (2, None), (3, None)]
    assert "hunter2" not in json.render(report)


def test_comments_waive_the_next_call_with_a_reason_until_they_expire(repo):
    script = """
        # daytwo: allow capi any version will do, expires: 2999-01-01
        cat names |
          xargs kubectl wait machinedeployment
        kubectl wait machinedeployment b
        kubectl wait machinedeployment c  # daytwo: allow capi this line
        # daytwo: allow capi
        kubectl wait machinedeployment d
        # daytwo: allow capi for now (expires 2001-01-01)
        kubectl wait machinedeployment e
        # daytwo: allow capi mended since
        kubectl get pods
        # daytwo: allow kapi misspelt
        # daytwo: allow capi soon, expires: 1.3.2027
    """
    project(repo, {"a.sh": script})
    report = repo.check()
    unused = "`# daytwo: allow {}` is unused: {}".format
    assert found(report) == [
        ("a.sh:3", "waived", "error", UNPINNED),
        ("a.sh:4", "new", "error", UNPINNED),
        ("a.sh:5", "waived", "error", UNPINNED),
        ("a.sh:6", "new", "warning", unused("capi", "it gives no reason")),
        ("a.sh:7", "new", "error", UNPINNED),
        ("a.sh:9", "new", "error", UNPINNED),
        ("a.sh:9", "new", "warning", "the waiver of capi expired on 2001-01-01"),
        ("a.sh:10", "new", "warning", unused("capi", "the next call has no finding of that policy")),
        ("a.sh:12", "new", "warning", unused("kapi", "the policies that check calls are api-pinning, capi")),
        ("a.sh:13", "new", "warning", unused("capi", "its date is not written like 2027-03-01")),
    ]
    waivers = {finding.waiver for finding in report.findings if finding.state == "waived"}
    assert waivers == {("any version will do", "a.sh:1", "2999-01-01"), ("this line", "a.sh:5", None)}


def test_a_file_that_paths_leaves_out_is_not_told_through_its_render(repo):
    policy = (
        "{id: own, check: api-pinning, with: {pins: {cluster.x-k8s.io: v1beta1}, paths: ['!chart/*.sh']}}"
    )
    scripts = {"chart/a.sh": "kubectl get md", "b.sh": "kubectl wait machinedeployment"}
    project(repo, scripts, policy, template=job('{{ .Files.Get "a.sh" }}'))
    assert found(repo.check()) == [("b.sh:1", "new", "error", UNPINNED)]


def test_a_second_run_reads_no_file_and_a_change_reads_few(repo, tmp_path):
    class Counting(CommitTree):
        def bytes_at(self, path):
            read.append(path)
            return super().bytes_at(path)

    def run():
        read.clear()
        with closing(Repository(repo.path)) as repository:
            tree = Counting(repository, repo.commit())
            head, cache = Version(tree, Project(), {}, {}), Cache(FolderStore(tmp_path / "cache"))
            overview = Overview(head, None, [policy], [], None, PolicyFiles(), True, None, cache, Memo())
            return [*api_pinning.across(overview, policy)]

    read = []
    policy = Policy("api-pinning", "api-pinning", ())
    repo.write({f"charts/c{n}/a.sh": f"kubectl wait md/{n} --for=condition=Ready" for n in range(100)})
    first = run()
    assert (len(first), run(), read) == (100, first, [])
    repo.write({"charts/c0/a.sh": ""})
    assert run() == first[1:]
    assert len(read) < 10


def test_a_misspelt_group_is_told(repo):
    policy = "{id: own, check: api-pinning, with: {pins: {cluster.xk8s.io: v1beta1}}}"
    project(repo, {"a.sh": "kubectl get md"}, policy)
    assert reported(repo.check(), "api-pinning") == [("new", "warning", "own", "the policy matches nothing")]
