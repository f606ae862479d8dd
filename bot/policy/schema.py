"""The JSON Schema of a policy."""

from typing import Any

from bot import checks
from bot.model.findings import SEVERITIES
from bot.project.schema import DIALECT, record, steps, text, texts


def keys() -> dict[str, Any]:
    return {
        "id": text(
            "The policy's name in findings and waivers. That of a default policy overrides it, "
            "or replaces it if `check` is another.",
            pattern=r"^[A-Za-z0-9][-A-Za-z0-9_.]{0,99}$",
            examples=["cluster-waits-for-network"],
        ),
        "check": text("The check to run; `daytwo explain CHECK` describes one.", enum=list(checks.names())),
        "severity": text("Default: as the check grades each finding.", enum=[*SEVERITIES, "off"]),
        "scenarios": texts("Names (globs) of the scenarios to check; `!` excludes. Default: all."),
        "steps": steps("The steps to check. Default: those that the check needs."),
        "when": text("A CEL condition on a scenario's `install`: where it is false, nothing is checked."),
        "remedy": text("What to do about a finding."),
        "with": {"description": "The check's parameters.", "type": "object"},
    }


def of_check(check: str | None) -> dict[str, Any]:
    """For a policy that is known to use this check."""
    parameters = {"with": checks.named(check).parameters} if check else {}
    return record(keys() | parameters, "id")


def of_any() -> dict[str, Any]:
    """For editors: `check` chooses the schema of `with`, or else the id of a default policy does."""
    cases = [
        {
            "if": {
                "anyOf": [
                    {"properties": {"check": {"const": name}}, "required": ["check"]},
                    {"properties": {"id": {"const": name}, "check": False}, "required": ["id"]},
                ]
            },
            "then": {"properties": {"with": checks.named(name).parameters}},
        }
        for name in checks.names()
    ]
    return {"$schema": DIALECT, "title": "daytwo policy", **of_check(None), "allOf": cases}
