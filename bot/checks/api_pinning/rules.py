"""The rules that a policy of `api-pinning` applies to a call or an API version."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bot.checks.api_pinning import kubectl
from bot.checks.api_pinning.calls import STDIN, Target
from bot.checks.api_pinning.catalog import Catalog, Meaning
from bot.checks.api_pinning.source_map import TEMPLATE
from bot.kube import fields
from bot.model.findings import Occurrence, Severity
from bot.model.messages import variant
from bot.model.policy import Policy


class Fault(NamedTuple):
    occurrence: Occurrence
    correction: str | None = None  # what to write instead of the name, where that is certain


@dataclass(frozen=True)
class PinRules:
    catalog: Catalog
    pins: Mapping[str, str]
    missing: Mapping[tuple[str, str, str], Sequence[str]]  # by group, plural and version
    covered: frozenset[tuple[str, str]]  # groups, and kinds in them, that some policy has rules for
    has_peers_with_pins: bool

    @staticmethod
    def of(policy: Policy, peers: Iterable[Policy], catalog: Catalog) -> "PinRules":
        pinned = {(group, "") for peer in peers for group in peer.params.get("pins", {})}
        listed = {name[:2] for peer in peers for name in _missing(peer, catalog)}
        pins = policy.params.get("pins", {})
        return PinRules(catalog, pins, _missing(policy, catalog), frozenset(pinned | listed), bool(pinned))

    def of_call(
        self, verb: str, targets: Sequence[Target], probed: frozenset[str]
    ) -> Iterator[tuple[Target, Fault]]:
        by_name: dict[str, Target] = {}
        for target in targets:
            reads = by_name.get(target.name, target).reads + target.reads
            by_name[target.name] = target._replace(reads=tuple(dict.fromkeys(reads)))
        for target in by_name.values():
            yield from ((target, fault) for fault in self._of_target(verb, target, probed))

    def _of_target(self, verb: str, target: Target, probed: frozenset[str]) -> Iterator[Fault]:
        meanings = self.catalog.meanings(target.name)
        pinned = [meaning for meaning in meanings if meaning.group in self.pins]
        if not meanings:
            yield from self._unresolved(verb, target)
        elif pinned and pinned[0].version != self.pins[pinned[0].group]:
            yield self._off_pin(verb, target, pinned[0], meanings)
        elif meanings[0].version:
            yield from self._absent_fields(verb, target, meanings[0])
        elif not self.pins and meanings[0].kind not in probed:
            yield from self._unversioned_status(verb, target, meanings)

    def of_reference(self, api_version: str, kind: str, lookup: bool) -> Iterator[Fault]:
        group, _, version = api_version.partition("/")
        if version != self.pins.get(group, version):
            right = f"{group}/{self.pins[group]}"
            cause = {"kind": kind, "lookup": lookup, "version": api_version, "right": right}
            yield Fault(Occurrence("reference", "error", cause=cause, key=f"{api_version} {kind}"), right)

    def probed(self, targets: Iterable[Target]) -> frozenset[str]:
        """The kinds that a script takes in either version: it asks which it got, or reads both names."""
        names: dict[str, set[str]] = {}
        for target in targets:
            for meaning in self.catalog.meanings(target.name)[:1]:
                names.setdefault(meaning.kind, set()).update(".".join(target.reads).split("."))
        pairs = kubectl.facts()["renamed"].items()
        return frozenset(
            kind
            for kind, read in names.items()
            if read & {"apiVersion", "deprecated", "v1beta2"} or any(read.issuperset(pair) for pair in pairs)
        )

    def _unresolved(self, verb: str, target: Target) -> Iterator[Fault]:
        if not self.pins and (self.has_peers_with_pins or not _status(target)):
            return
        if STDIN in target.name:
            why, name = "stdin", ""
        elif variable := re.search(r"\$\{([\w@*]+)\}", target.name):
            why, name = "variable", variable[1]
        elif TEMPLATE in target.name:
            why, name = "template", ""
        else:
            why, name = ("no-kind", target.name) if kubectl.is_known(target.name) else ("computed", "")
        cause = {"verb": verb, "why": variant(why), "name": name}
        yield Fault(Occurrence("unresolved", "info", cause=cause, key="unresolved", gap=True))

    def _off_pin(self, verb: str, target: Target, meaning: Meaning, meanings: list[Meaning]) -> Fault:
        pin = self.pins[meaning.group]
        right = meaning.spelt(pin)
        found = _about("off-pin", "error", verb, target, meaning, version=meaning.version, right=right)
        lacking = [field for field in target.reads if self._lacks(meaning, pin, field)]
        others = [other.group for other in meanings if other != meaning]
        advice = "lacking" if lacking else "ambiguous" if others else "listed" if target.listed else "write"
        found = found.with_evidence(
            advice=variant(advice), pin=pin, lacking=lacking, others=" or ".join(others)
        )
        return Fault(found, right if advice == "write" else None)

    def _absent_fields(self, verb: str, target: Target, meaning: Meaning) -> Iterator[Fault]:
        listed = (meaning.group, meaning.plural, meaning.version) in self.missing
        ours = listed or meaning.group in self.pins
        if ours or not (self.pins or self.missing or self._is_covered(meaning)):
            for field in target.reads:
                if self._lacks(meaning, meaning.version, field):
                    severity: Severity = "error" if ours else "warning"
                    found = _about("no-field", severity, verb, target, meaning, version=meaning.version)
                    yield Fault(replace(found, field=tuple(field.split("."))))

    def _unversioned_status(self, verb: str, target: Target, meanings: list[Meaning]) -> Iterator[Fault]:
        meaning = meanings[0]
        if _status(target) and self.catalog.is_custom(meaning) and not any(map(self._is_covered, meanings)):
            names = " or ".join(each.spelt("VERSION") for each in meanings)
            yield Fault(_about("unversioned", "warning", verb, target, meaning).with_evidence(names=names))

    def _is_covered(self, meaning: Meaning) -> bool:
        return bool(self.covered & {(meaning.group, ""), (meaning.group, meaning.plural)})

    def _lacks(self, meaning: Meaning, version: str, field: str) -> bool:
        listed = self.missing.get((meaning.group, meaning.plural, version), ())
        return any(f"{field}.".startswith(f"{name}.") for name in listed) or self.catalog.lacks(
            meaning, version, field
        )


def _missing(policy: Policy, catalog: Catalog) -> dict[tuple[str, str, str], list[str]]:
    return {
        (meaning.group, meaning.plural, meaning.version): [
            ".".join(part for part in fields.parse(path) if isinstance(part, str)) for path in paths
        ]
        for name, paths in policy.params.get("missing_fields", {}).items()
        for meaning in catalog.meanings(name)
    }


def _status(target: Target) -> list[str]:
    return [field for field in target.reads if field.partition(".")[0] == "status"]


def _about(
    code: str, severity: Severity, verb: str, target: Target, meaning: Meaning, **cause: Any
) -> Occurrence:
    cause |= {"verb": verb, "name": target.name}
    key = f"{meaning.kind}.{meaning.group}"
    return Occurrence(code, severity, cause=cause, evidence={"reads": list(target.reads)}, key=key)
