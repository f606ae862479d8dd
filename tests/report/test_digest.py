import textwrap

from bot.report import digest

CHART = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app.kubernetes.io/version: "N.0"}}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {checksum/config: {{ sha256sum "N" }} }}
    spec:
      containers:
        - {name: web, image: "reg:5000/web:N.0", args: ["--helper=example.com/helper:vN", "--level=N"]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, labels: {app.kubernetes.io/version: "N.0"}}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {checksum/config: aN}}
    spec: {containers: [{name: db, image: "reg:5000/dbN"}]}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: mapN}
{{- if .Values.flux }}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: cache}
spec: {interval: 1h, url: "oci://127.0.0.1:1/cache", ref: {tag: N.2.0}}
{{- end }}
"""


def test_the_most_important_comes_first_and_noise_is_one_line(repo):
    def change(number, *scenarios):
        listed = ", ".join(f"{{name: {name}, set: [flux={name == 'b'}]}}" for name in scenarios)
        config = f"version: 1\ncharts: [{{path: chart, steps: [install], scenarios: [{listed}]}}]"
        repo.write({".daytwo.yaml": config})
        repo.chart(CHART.replace("N", number), version=f"{number}.0.0")
        return repo.commit()

    base = change("1", "a", "b")
    change("2", "a", "b", "c")
    report = repo.check(base=base)
    assert report.error is None, report.error
    assert digest.markdown(report.changes, "`diff`")[1] == textwrap.dedent("""\
        ```diff
        + scenario c
        ~ chart version: 1.0.0 -> 2.0.0
        ~ OCIRepository/cache: 1.2.0 -> 2.2.0  (in b)
        ~ version labels of 2 objects: 1.0 -> 2.0
        ~ image reg:5000/web:1.0 -> reg:5000/web:2.0  in Deployment/web
        ~ image example.com/helper:v1 -> example.com/helper:v2  in Deployment/web
        ~ image reg:5000/db1 -> reg:5000/db2  in StatefulSet/db
        + ConfigMap/map2
        - ConfigMap/map1
        ~ restarts Deployment/web
        ~ Deployment/web
            spec.template.spec.containers[0].args[1]: --level=1 -> --level=2
        ~ StatefulSet/db
            spec.template.metadata.annotations.checksum/config: a1 -> a2
        ```""")
