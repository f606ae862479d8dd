"""The JSON Schema of `.daytwo.yaml`: it serves validation, editors and the manual."""

from typing import Any, get_args

from bot.model.scenario import ApplyMethod, DeployerName
from bot.model.steps import OF_CLUSTER, STEPS

DIALECT = "https://json-schema.org/draft/2020-12/schema"


def text(description: str, **rules: Any) -> dict[str, Any]:
    return {"description": description, "type": "string", "minLength": 1, **rules}


def texts(description: str, **rules: Any) -> dict[str, Any]:
    return records(description, {"type": "string", "minLength": 1, **rules})


def record(properties: dict[str, Any], *required: str) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": [*required],
        "additionalProperties": False,
    }


def records(description: str, items: dict[str, Any], **rules: Any) -> dict[str, Any]:
    return {"description": description, "type": "array", **rules, "items": items}


def steps(description: str) -> dict[str, Any]:
    return texts(description, enum=list(STEPS)) | {"minItems": 1}


# A chart's keys that one of its scenarios may set for itself.
SETTINGS = {
    "release": text(
        "The release's name. Default: the chart's name.",
        pattern=r"^[a-z0-9]([-a-z0-9.]{0,51}[a-z0-9])?$",
        examples=["my-release"],
    ),
    "namespace": text(
        "The release's namespace. Default: `default`.",
        pattern=r"^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$",
        examples=["my-namespace"],
    ),
    "helm": text(
        "The version of Helm. Default: the one on PATH, else a current release.",
        pattern=r"^v?[34](\.\d{1,3}){0,2}$",
        examples=["3.17"],
    ),
    "kube": text(
        "The version of Kubernetes, also as a vendor spells it: `1.31.2-eks-7f9249a`. "
        "Default: the newest known.",
        pattern=r"^v?1\.\d{2,3}(\.\d{1,3}(-[0-9A-Za-z][-.0-9A-Za-z]{0,60})?(\+[0-9A-Za-z][-.0-9A-Za-z]{0,60})?)?$",
        examples=["1.31"],
    ),
    "apply": text(
        "How the deployed releases were applied, which their upgrades keep to. "
        "Default: as their Helm would install them.",
        enum=list(get_args(ApplyMethod)),
    ),
    "deployer": text("What runs Helm. Default: `helm`.", enum=list(get_args(DeployerName))),
    "upgrade_from": texts("Git refs to upgrade from, besides the base."),
    "reuse_values": {
        "description": "Also rehearse the upgrade with `--reuse-values`. Default: `false`.",
        "type": "boolean",
    },
    "explore": {
        "description": "Derive scenarios that render changed template lines. Default: `true`.",
        "type": "boolean",
    },
    "cluster": texts("Files (globs) of objects that exist before the install."),
    "steps": steps("The steps to rehearse. Default: all."),
    "sources": texts("Names (globs) of the Flux sources, or Argo CD's repoURLs, that are this repository."),
}

_SCENARIO = record(
    {
        "name": text("The scenario's name. It replaces a discovered scenario of the same name."),
        "discover": text("A glob: each folder or YAML file that matches is a scenario."),
        "values": texts(
            "Values files, in order. With `discover`, they follow each scenario's own.",
            examples=["prod-values.yaml"],
        ),
        "set": texts("Values, as for `helm --set`.", pattern="=", examples=["key=value"]),
        "toggles": texts(
            "Switches (globs of value paths) to flip, one at a time, when a change touches them."
        ),
        **SETTINGS,
    }
)

_CHART = record(
    {
        "path": text("The chart's folder, from the repository's root; may be a glob; `!` leaves charts out."),
        **SETTINGS,
        "scenarios": records(
            "Default: `test-values/*/` and `ci/*-values.yaml`, else its own values; and its environments.",
            _SCENARIO,
            minItems=1,
        ),
    },
    "path",
)

_CLUSTER = record(
    {
        "path": text(
            "A folder that Flux, Argo CD or kubectl applies; may be a glob; `!` leaves clusters out."
        ),
        "name": text(
            "The scenario's name. Default: as much of the folder's path as tells it from the others."
        ),
        "deployer": text(
            "What applies the folder. Default: as discovered.", enum=["flux", "argocd", "kubectl"]
        ),
        "plugins": {
            "description": "Argo CD plugins, each with the built-in source that it amounts to.",
            "type": "object",
            "additionalProperties": {"type": "string", "enum": ["kustomize", "helm", "directory"]},
        },
        **{key: SETTINGS[key] for key in ("helm", "kube", "apply", "cluster", "sources")},
        "steps": texts("The steps to rehearse. Default: all of these.", enum=list(OF_CLUSTER))
        | {"minItems": 1},
    },
    "path",
)

_WAIVER = record(
    {
        "policy": text("The id of the policy whose findings are waived."),
        "reason": text("Why the finding is acceptable.", pattern=r"\S", examples=["recreated by hand"]),
        "object": text("Only this `Kind`, `Kind/name` or `Kind/namespace/name`, or this file (globs)."),
        "chart": text("Only the chart or cluster at this path (a glob)."),
        "scenario": text("Only this scenario (a glob)."),
        "expires": text("The last day (UTC) on which it holds.", format="date", examples=["2027-03-01"]),
    },
    "policy",
    "reason",
)

CONFIG = {"$schema": DIALECT, "title": ".daytwo.yaml"} | record(
    {
        "version": {"description": "The version of this format: 1.", "type": "integer", "enum": [1]},
        "mode": text("With `advisory` the bot reports but never blocks. Default: `gate`.")
        | {"enum": ["gate", "advisory"]},
        "schemas": texts(
            "Folders or https addresses that hold GROUP/KIND_VERSION.json, in lower case: "
            "the schemas of custom kinds whose CRD is not in sight."
        ),
        "charts": records("Default: every chart that nothing in the repository deploys.", _CHART),
        "clusters": records("Default: every cluster that is discovered.", _CLUSTER),
        "waivers": records("Findings that are accepted.", _WAIVER),
    },
    "version",
)
