"""Hooks that pile up. Helm deletes a hook only by the name that it has in the release at hand."""

from collections.abc import Iterator

from bot.helm import hooks
from bot.kube.objects import dig
from bot.model.findings import Occurrence
from bot.model.names import Names
from bot.model.snapshot import Snapshot

_SOON = 3600  # seconds


def piling_up(release: Snapshot, names: Names) -> Iterator[Occurrence]:
    for node in release.releases:
        if node.deployer.has_history:
            for hook in node.objects:
                is_renamed = hook.role == "hook" and names.stable(hook.ref.name) != hook.ref.name
                if not (is_renamed and hooks.runs_on_upgrade(hook)) or hooks.is_deleted(
                    hook, "hook-succeeded"
                ):
                    continue
                seconds = dig(hook.body, "spec", "ttlSecondsAfterFinished")
                if not (isinstance(seconds, int) and seconds <= _SOON):
                    found = Occurrence("piles-up", "warning", release.step.id, key="piles up")
                    yield found.with_evidence(seconds=seconds).on(hook)
