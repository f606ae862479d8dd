"""The one place that decides how severe an occurrence is, and so what blocks."""

from bot.model.findings import SEVERITIES, DoubtKind, Occurrence, Severity
from bot.model.policy import Policy

# The most that an occurrence with that doubt can be, and what the report says of it.
DOUBTS: dict[DoubtKind, tuple[Severity, str]] = {
    "unknown-values": ("warning", "unless the values in {} prevent it; daytwo cannot read those"),
    "unseen": ("warning", "unless {} provides it; daytwo cannot see all that this applies"),
    "not-evaluated": ("warning", "daytwo could not evaluate {}"),
    "made-up-values": ("warning", "this may come from the values that daytwo made up"),
    "other-names": ("warning", "only under other names than the scenario's own"),
    "base-values": ("warning", "only when a release keeps the base's values, which differ in {}"),
    "reuse-values": ("error", "only when the upgrade is run with --reuse-values"),
    "base-fails": ("warning", "this may be an old fault: the base does not render here"),
}


def grade(occurrence: Occurrence, policy: Policy) -> Severity:
    """As the policy says, else as the check does, and no more than its doubts allow."""
    severity = occurrence.severity
    if policy.severity and policy.severity != "off" and not occurrence.gap:
        severity = policy.severity
    return max([severity, *(DOUBTS[doubt.kind][0] for doubt in occurrence.doubts)], key=SEVERITIES.index)


def reasons(occurrence: Occurrence) -> list[str]:
    return [DOUBTS[kind][1].format(about) for kind, about in occurrence.doubts]
