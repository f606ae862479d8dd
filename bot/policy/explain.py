"""What a policy or a check does, in words. Pure: the command line, the bot and the manual all show it."""

import inspect
from collections.abc import Iterable
from typing import Any

import yaml

from bot import checks
from bot.model.policy import Policy
from bot.plumbing.errors import CannotCheck
from bot.plumbing.escaping import fenced
from bot.plumbing.phrases import hint, quoted
from bot.project.validation import Schema


def explanation(id: str, policies: Iterable[Policy]) -> str:
    """Markdown, with the project's own words fenced. CannotCheck if no policy or check has that name."""
    known = {policy.id: policy for policy in policies}
    if id not in known and id not in checks.names():
        raise CannotCheck(
            f"no policy or check is named {quoted(id)}{hint(id, sorted({*known, *checks.names()}))}"
        )
    if policy := known.get(id):
        state = "Off" if policy.severity == "off" else "Active"
        place = [f"# {policy.location}"] if policy.location else []
        opening = [f"{state}: {origin(policy)}.", fenced([*place, *as_yaml(policy).splitlines()], "yaml")]
    else:
        opening = [f"A check with no default policy: use it with `check: {id}` in `.daytwo/policies/`."]
    check = policy.check if policy else id
    return "\n\n".join([f"## `{id}`", *opening, f"### The check `{check}`", *about(check)]) + "\n"


def origin(policy: Policy) -> str:
    if policy.own:
        return "this project's policy"
    return "default policy, changed by this project" if policy.location else "default policy"


def about(name: str) -> list[str]:
    """A check's description and its parameters, as Markdown blocks."""
    check = checks.named(name)
    blocks = [inspect.cleandoc(check.page or "")]
    return [*blocks, table(check.parameters, "with")] if check.parameters.get("properties") else blocks


def table(schema: Schema, heading: str = "key") -> str:
    rows = [f"| {heading} | meaning |", "|---|---|"]
    for key, about_key in schema["properties"].items():
        choices = about_key.get("items", about_key).get("enum", ())
        words = [
            "Required." if key in schema.get("required", ()) else "",
            about_key.get("description", ""),
            f"Of: {', '.join(f'`{choice}`' for choice in choices)}." if len(choices) > 1 else "",
        ]
        rows.append(f"| `{key}` | " + " ".join(filter(None, words)).replace("|", r"\|") + " |")
    return "\n".join(rows)


def as_yaml(policy: Policy) -> str:
    """The policy with its defaults filled in; it loads as the same policy."""
    keys = {
        "id": policy.id,
        "check": policy.check,
        "severity": policy.severity,
        "scenarios": list(policy.scenarios),
        "steps": list(policy.steps),
        "when": policy.when,
        "with": dict(policy.params),
        "remedy": policy.remedy or policy.default_remedy,
    }
    written = {key: value for key, value in keys.items() if value}
    return yaml.dump(written, Dumper=_PolicyDumper, sort_keys=False, allow_unicode=True, width=100)


class _PolicyDumper(yaml.SafeDumper):
    """Lists on one line and expressions line by line, as people write them in policies."""

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)

    def represent_sequence(self, tag: str, sequence: Iterable[Any], flow_style: bool | None = None) -> Any:
        return super().represent_sequence(tag, sequence, flow_style=True)
