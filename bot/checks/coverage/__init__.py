"""Reports what a change touches and daytwo could not check.

| what was not checked | severity |
|---|---|
| every scenario of a changed chart: none renders, with or without the change | error |
| some scenarios of a changed chart, or a step after the install | warning |
| the upgrade from the base or from an `upgrade_from` ref, where that older chart does not render | warning |
| a changed Flux Kustomization or ResourceSet whose objects daytwo cannot build | warning |
| a changed HelmRelease or Application whose chart is out of reach, or needs unreadable values | warning |
| a git submodule that moved, or one that holds a part of a changed chart | warning |
| changed templates whose `Chart.yaml` is gone or misspelt | error |
| a changed chart or cluster that the config neither lists nor leaves out | warning |
| a changed values file that no scenario reads | warning |
| a chart's defaults, if they stop rendering while its environments or releases do | warning |
| changed template lines that no scenario renders, not even a derived one | note |
| a file in `.daytwo/policies/` that is empty, or that is not read | warning |

A chart may fail to render for lack of a `required` value, or because a dependency is out of reach, an
archive is a Git LFS pointer or a limit is exceeded. If the change does not touch it, nothing is reported.
If its `renders` error is waived, the finding is only a warning.

Each side is rehearsed by its own `charts` and `clusters`, so a merge request could pass by loosening them:

| edit to `.daytwo.yaml` | severity |
|---|---|
| a chart, cluster, scenario, step or `cluster` fixture still exists, but is no longer listed | error |
| an `upgrade_from` ref is dropped | error; warning if another takes its place |
| a `deployer` other than `helm` is changed; `kube` is lowered or dropped | error |
| `sources` no longer names the source of a Kustomization that was built | error |
| other edits to how a changed chart is rehearsed, such as `kube`, `helm`, `apply` or `explore` | warning |

Policies that could not be loaded once merged are an error too. Waive these findings like any other.
"""

from typing import Any

from bot.checks import Check
from bot.checks.coverage.messages import MESSAGES

PARAMETERS: dict[str, Any] = {
    "type": "object",
    "additionalProperties": False,
    "properties": {
        "unchecked": {
            "description": "With `error`, everything that was not checked blocks. Default: `warning`.",
            "enum": ["warning", "error"],
        }
    },
}

CHECK = Check(
    "coverage",
    __doc__,
    MESSAGES,
    steps=(),
    remedy="Keep it in .daytwo.yaml, or have this waived if it really needs no checking.",
    parameters=PARAMETERS,
    reports="gaps",
)
