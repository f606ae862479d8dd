from bot.analysis.reach import reached
from bot.model.findings import Location
from bot.review.job import rehearse_both
from bot.review.plan import planned
from bot.review.request import Request


def test_the_lines_that_a_render_reached(repo):
    source = """
        {{- define "unused" }}no{{ end }}
        {{- define "used" }}yes{{ end }}
        apiVersion: v1
        kind: ConfigMap
        metadata: {name: a}
        data:
          {{- if .Values.off }}
          a: {{ include "unused" . | quote }}
          {{- else }}
          b: {{ include "used" . | sha1sum }}
          {{- end }}
          {{- /* A comment. */}}
    """
    repo.chart(source)
    with planned(Request(repo.path)) as plan:
        install = rehearse_both(plan, plan.jobs[0], ["install"])[1].get("install")
        found = reached(install.root.chart, [Location("chart/templates/all.yaml", n) for n in range(1, 13)])
    assert {location.line: ran for location, ran in found.items()} == {
        line: line not in (1, 8) for line in range(1, 11)
    }
