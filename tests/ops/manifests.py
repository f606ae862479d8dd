"""daytwo's own chart, as Helm renders it."""

import subprocess
from pathlib import Path

import yaml

from bot.plumbing import programs

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm"
SCENARIOS = sorted(CHART.glob("ci/*-values.yaml"))


def template(*options, release="daytwo"):
    command = [programs.locate("helm"), "template", release, CHART, *options]
    return subprocess.run(command, capture_output=True, text=True)


def rendered(*options, **more):
    """The objects by kind and component, as in ["Deployment", "web"]."""
    done = template(*options, **more)
    assert done.returncode == 0, done.stderr
    found = filter(None, yaml.load_all(done.stdout, yaml.CSafeLoader))
    return {(one["kind"], one["metadata"]["labels"]["app.kubernetes.io/component"]): one for one in found}


def pods(objects):
    """The pod templates, by component."""
    return {name: one["spec"]["template"] for (_, name), one in objects.items() if "template" in one["spec"]}


def container(objects, component):
    [only] = pods(objects)[component]["spec"]["containers"]
    return only
