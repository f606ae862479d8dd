"""A known bug never becomes mergeable, whatever fails meanwhile. To try other orders, set SEEDS="2 3 4"."""

import os
import random
import shlex

import pytest

from bot.plumbing import faults, programs
from bot.service import timing
from bot.service.connection import key
from tests.gitlab.state import AUTHOR
from tests.service.test_gate import address_of, review, step
from tests.service.test_interleaving import SEEDS
from tests.service.test_pipelines import deliver, run_sweep

KILLED = "kill -9 $$"
FULL_DISK = "exec >/dev/full 2>/dev/full"


def chart(claim):
    return {
        ".daytwo.yaml": "version: 1\ncharts: [{path: chart, steps: [upgrade]}]\n",
        ".daytwo/policies/quick.yaml": "id: converges\nseverity: off\n",
        "chart/Chart.yaml": "apiVersion: v2\nname: app\nversion: 1.0.0\n",
        "chart/templates/claim.yaml": (
            f"apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: {claim}}}\n"
            "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n"
        ),
    }


class FaultyHelm:
    """The real Helm behind a script that runs a fault before chosen renders."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        (folder / "helm").write_text(
            f"""#!/bin/sh
            here={shlex.quote(str(folder))}
            case " $* " in *" template "* | *" install "* | *" upgrade "*)
              read -r count < "$here/count"
              echo $((count + 1)) > "$here/count"
              if [ -e "$here/fault-$count" ]; then echo >> "$here/struck"; . "$here/fault-$count"; fi
            esac
            exec {shlex.quote(str(programs.locate("helm")))} "$@"
            """
        )
        (folder / "helm").chmod(0o755)
        self.fail("", [])

    def fail(self, fault, renders):
        for path in self.folder.glob("fault-*"):
            path.unlink()
        (self.folder / "count").write_text("0\n")
        for number in renders:
            (self.folder / f"fault-{number}").write_text(f"{fault}\n")


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_a_renamed_claim_never_ends_mergeable(bot, gitlab, tmp_path, monkeypatch, seed):
    chance, helm = random.Random(seed), FaultyHelm(tmp_path / "helm")
    monkeypatch.setenv("PATH", f"{helm.folder}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(timing, "PIPELINE_WAIT", 0)
    monkeypatch.setattr(faults, "_PAUSES", (0, 0))

    def lose_cache(request):
        bot.redis.delete(key("cache", "entries"))

    def lose_redis(request):
        bot.redis.flushall()

    def start_pipeline(request):
        request.start_pipeline(chance.choice([False, True]))

    for fault in (KILLED, FULL_DISK):
        first = chance.choice([0, 0, 1, 2])
        request = gitlab.project(chart("data")).open(chart("files"), pipeline=chance.choice([False, True]))
        helm.fail(fault, range(first, first + chance.choice([1, 2, 3, 100])))
        for mishap in chance.sample([lose_cache, lose_redis, start_pipeline], 3):
            step(bot, address_of(request), chance.choice(["change", "activity"]))
            mishap(request)
        chance.choice([deliver, run_sweep])(bot, request)
        assert (request.status, request.mergeable) == ("failed", False), request.comment

        helm.fail("", [])
        request.add_note(AUTHOR, "/daytwo check")
        review(bot, request, "activity")
        assert "error[data-loss]" in request.comment and not request.mergeable, request.comment

    assert not {"success", "skipped"} & {given.get("state") for _, given in gitlab.writes}
    assert (helm.folder / "struck").exists()
