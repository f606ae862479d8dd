"""Rehearsing a test's chart without judging it."""

from bot.model.steps import STEPS
from bot.plumbing import programs
from bot.plumbing.cache import FolderStore
from bot.review.job import rehearse_both
from bot.review.plan import planned
from bot.review.request import Request


def config_map(name="app", **data):
    lines = "".join(f"\n  {key}: {value}" for key, value in data.items())
    return f"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\ndata:{lines or ' {}'}\n"


def config(**keys):
    lines = "".join(f"    {key}: {value}\n" for key, value in keys.items())
    return {".daytwo.yaml": f"version: 1\ncharts:\n  - path: chart\n{lines}"}


def rehearse(repo, steps=tuple(STEPS), **request):
    with planned(Request(repo.path, store=FolderStore(programs.data_folder() / "cache"), **request)) as plan:
        return rehearse_both(plan, plan.jobs[0], steps)[1]


def seen(rehearsal, key, name="app"):
    """What each step wrote under that key of a ConfigMap."""
    assert not [render.failure for render in rehearsal.snapshots.values() if render.failure]
    return {
        step: next(resource.body["data"][key] for resource in render.rendered if resource.ref.name == name)
        for step, render in rehearsal.snapshots.items()
    }
