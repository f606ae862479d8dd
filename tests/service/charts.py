"""A chart that is cheap to review, changes to it, and a way to catch Helm at work."""

import shlex

from bot.plumbing import programs
from tests.service.fleet import until

SCRIPT = "chart/wait.sh"
UNPINNED = "kubectl get machinedeployment workers"
PINNED = "kubectl get machinedeployment.v1beta1.cluster.x-k8s.io workers"
POLICY = "id: pinned\ncheck: api-pinning\nwith: {pins: {cluster.x-k8s.io: v1beta1}}\n"

BUG = {SCRIPT: f"#!/bin/sh\n{UNPINNED}\n"}
FIX = {SCRIPT: f"#!/bin/sh\n{PINNED}\n"}
HARMLESS = {"README.md": "words\n"}


def config(scenarios=("default",), more=""):
    listed = ", ".join(f"{{name: {name}, set: [name={name}]}}" for name in scenarios)
    return f"version: 1\ncharts: [{{path: chart, steps: [install], scenarios: [{listed}]}}]\n{more}"


def template(text):
    start = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Values.name }}\n"
    return {"chart/templates/all.yaml": f"{start}data: {{text: '{text}'}}\n"}


def chart(scenarios=("default",), more=""):
    return {
        ".daytwo.yaml": config(scenarios, more),
        ".daytwo/policies/pinned.yaml": POLICY,
        ".daytwo/policies/quick.yaml": "id: converges\nseverity: off\n",
        "chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
        SCRIPT: "#!/bin/sh\n",
        **template("before"),
    }


class Helm:
    """The real Helm behind a script that notes each render, and on request holds it or kills its caller."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        (folder / "renders").touch()
        (folder / "helm").write_text(
            f"""#!/bin/sh
            here={shlex.quote(str(folder))}
            case "$*" in *--set=name=* | *" -- member"*)
              name=$(echo "$*" | sed 's/.*--set=name=//; s/.* -- member/member/; s/ .*//')
              env >> "$here/environment"
              echo "$name" >> "$here/renders"
              if [ -e "$here/crash-$name" ]; then kill -9 $PPID; exit 1; fi
              while [ -e "$here/hold-$name" ] && kill -0 $PPID; do sleep 0.2; done
            esac
            exec {shlex.quote(str(programs.locate("helm")))} "$@"
            """
        )
        (folder / "helm").chmod(0o755)

    @property
    def renders(self):
        """The scenario of each render so far, or its release if that is named like member0."""
        return (self.folder / "renders").read_text().split()

    def hold(self, *scenarios):
        for scenario in scenarios:
            (self.folder / f"hold-{scenario}").touch()

    def crash(self, scenario):
        (self.folder / f"crash-{scenario}").touch()

    def release(self, scenario="*"):
        for path in [*self.folder.glob(f"hold-{scenario}"), *self.folder.glob(f"crash-{scenario}")]:
            path.unlink()

    def await_render(self, scenario):
        until(lambda: scenario in self.renders)
