"""Which policies, waivers and mode judge a change: the head's, or those of the target branch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from bot import checks
from bot.git.tree import Tree
from bot.model.policy import Policy
from bot.model.scenario import Project, WaiverRule
from bot.plumbing.cache import key
from bot.plumbing.errors import CannotCheck
from bot.plumbing.globs import selected
from bot.policy.load import load_policies, sound_policies
from bot.project.config import ConfigFile, find_config, load_project
from bot.review.request import Request
from bot.review.side import Side


@dataclass(frozen=True)
class Rules:
    """What judges a change. Policies that are off are left out, but for the one that counts gaps."""

    policies: Mapping[str, Policy]  # by their digests
    waivers: tuple[WaiverRule, ...]
    advisory: bool
    active: tuple[Policy, ...]  # those that the request leaves out of this run too
    problems: str = ""  # in those of the target branch's policies for which the head's stand in


def rules_of(loaded: Iterable[Policy], project: Project, request: Request) -> Rules:
    loaded, policies = list(loaded), {}
    for policy in loaded:
        is_wanted = policy.severity != "off" and selected(policy.id, request.only)
        reports = "faults" if policy.own else checks.named(policy.check).reports
        if not is_wanted and reports == "gaps":  # it still decides whether the change counts as checked
            policy = replace(policy, severity="off")
        elif not is_wanted and reports == "failures" and policy.severity != "off":
            policy = replace(
                policy, steps=("install",)
            )  # a step that the others read, and that fails, is told
        elif not is_wanted:
            continue
        digest = key(replace(policy, location=None, remedy=None))[:16]
        policies[digest] = replace(policy, digest=digest)
    return Rules(
        policies, project.waivers, project.advisory, tuple(one for one in loaded if one.severity != "off")
    )


def target_rules(target: Tree, head: Tree, config: ConfigFile | None, request: Request) -> Rules:
    """A broken policy must not lock out the change that mends it, so the head's version stands in."""
    project = _target_project(target, config)
    try:
        return rules_of(load_policies(target), project, request)
    except CannotCheck as broken:
        try:
            policies = {policy.id: policy for policy in load_policies(head)}
        except CannotCheck:
            raise CannotCheck(
                f"the target branch's policies cannot be loaded; mend them first:\n{broken}"
            ) from None
        policies |= {policy.id: policy for policy in sound_policies(target, []) if policy.location}
        return replace(rules_of(policies.values(), project, request), problems=str(broken))


def _target_project(tree: Tree, config: ConfigFile | None) -> Project:
    """The target branch's waivers and mode; none from a broken config, so that it can be mended."""
    try:
        config = config or find_config(tree)
        return load_project(tree, config, lenient=True) if config else Project()
    except CannotCheck:
        return Project()


def proposed_rules(
    head: Side, base: Side | None, rules: Rules, request: Request
) -> Rules | CannotCheck | None:
    def substance(rules: Rules) -> object:
        return rules.policies.keys(), {
            replace(waiver, location=waiver.location._replace(line=0)) for waiver in rules.waivers
        }

    def policy_files(tree: Tree) -> object:
        return [(path, tree.digest_at(path)) for path in tree.paths() if path.startswith(".daytwo/")]

    if base and policy_files(base.tree) == policy_files(head.tree):
        inherited = base.project.waivers if find_config(base.tree) else ()
        if inherited == head.project.waivers:
            return None
    try:
        own = rules_of(load_policies(head.tree), head.project, request)
    except CannotCheck as error:
        return error
    return None if substance(own) == substance(rules) else own
