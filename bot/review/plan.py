"""Deciding what to rehearse and which rules judge it. Planning renders nothing."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from bot.fetch.history import History
from bot.git.repository import CannotMerge, Repository
from bot.git.tree import CommitTree, FolderTree, Tree, above, changed_files, join
from bot.model import steps
from bot.model.policy import Policy
from bot.model.scenario import Pair, Project, Scenario
from bot.plumbing import limits
from bot.plumbing.cache import Cache, FolderStore, key
from bot.plumbing.errors import CannotCheck
from bot.plumbing.globs import selected, selects_scenario
from bot.plumbing.phrases import hint, quoted
from bot.policy.load import load_policies
from bot.project import discovery
from bot.project.clusters import clusters, is_foreseen
from bot.project.config import NAMES, ConfigFile, find_config, load_project
from bot.project.deployable import looks_deployable
from bot.review import exploring, toggles
from bot.review.merging import Merge, merged
from bot.review.pairing import pairs
from bot.review.request import Request
from bot.review.rules import Rules, proposed_rules, rules_of, target_rules
from bot.review.side import Side, Workspace


@dataclass(frozen=True)
class Job:
    """One scenario on both sides: the unit of work, of caching and of spreading over workers."""

    base: Scenario | None
    head: Scenario | None
    cost: float  # a guess at its seconds, to start the longest first

    @property
    def scenario(self) -> Scenario:
        scenario = self.head or self.base
        assert scenario
        return scenario

    @property
    def is_derived(self) -> bool:
        return bool(self.scenario.origin)

    @property
    def title(self) -> str:
        return f"{self.scenario.chart}: {self.scenario.name}"


@dataclass(frozen=True, eq=False)
class Plan:
    request: Request
    head: Side
    base: Side | None
    rules: Rules
    proposed: Rules | CannotCheck | None  # the head's own, where the change edits rules that do not judge it
    pairs: tuple[Pair, ...]
    repository: Repository
    config: ConfigFile | None = None  # the one that serves both sides
    merge: Merge | None = None  # set if `head` holds the merge of the head into `base`
    conflict: str | None = None  # why it does not, although that was asked for

    @property
    def workspace(self) -> Workspace:
        return self.head.workspace

    @cached_property
    def policies(self) -> Mapping[str, Policy]:
        return {**(self.proposed.policies if isinstance(self.proposed, Rules) else {}), **self.rules.policies}

    @cached_property
    def jobs(self) -> tuple[Job, ...]:
        request = self.request
        asked = [
            (base, head)
            for base, head, _ in self.pairs
            if (one := head or base)
            and selects_scenario(one.name, request.scenarios)
            and selected(one.chart, request.charts)
        ]
        charts = defaultdict(list)
        for base, head in asked:
            if base and head and (base.chart != head.chart or self.touches(head.chart)):
                charts[head.chart].append((base, head))
        jobs = [job for pair in asked for job in self._with_toggles(*pair)]
        if self.base:
            for both in charts.values():
                jobs += [
                    Job(*pair, self._cost(pair[1])) for pair in exploring.derived(self.base, self.head, both)
                ]
        return tuple(jobs)

    def touches(self, folder: str) -> bool:
        """Whether a file in it differs from the base's."""
        if not self.base:
            return True
        compare = partial(changed_files, self.base.tree, self.head.tree, folder)
        return bool(self.workspace.memo(("touches", self.base, self.head, folder), compare))

    @cached_property
    def renders_all(self) -> bool:
        """Also if a release's chart may be what applies a changed manifest, since nothing in sight does."""
        return self.request.whole or any(
            looks_deployable(tree, path) and not is_foreseen(tree, path)
            for tree in self._trees
            for path in self._changed
        )

    @cached_property
    def skips_roots(self) -> bool:
        """Whether a tree of nodes is left out if its outline reads no changed file."""
        return sum(bool(head) for _, head, _ in self.pairs) > 1 and not self.renders_all

    @cached_property
    def edits_only_manifests(self) -> bool:
        """Else the change may reach a chart, its values or a schema, which an outline does not read."""

        def is_plain(path: str) -> bool:
            if any(
                tree.is_file(join(folder, "Chart.yaml")) for folder in above(path) for tree in self._trees
            ):
                return False
            is_data = path.endswith((".yaml", ".yml", ".json", ".tgz")) and not path.startswith(".git")
            return not is_data or any(looks_deployable(tree, path) for tree in self._trees)

        return all(map(is_plain, self._changed))

    @property
    def _trees(self) -> tuple[Tree, ...]:
        return (self.base.tree, self.head.tree) if self.base else ()

    @cached_property
    def _changed(self) -> set[str]:
        return changed_files(self.base.tree, self.head.tree) if self.base else set()

    @cached_property
    def history(self) -> History:
        return History(self.repository, self.request.base)

    @cached_property
    def renames(self) -> dict[str, str]:
        """From the base's paths to the head's. Those of a working tree are not known."""
        base, head = self.base and self.base.tree.commit, self.head.tree.commit
        return self.repository.renames(base, head) if base and head else {}

    def _with_toggles(self, base: Scenario | None, head: Scenario | None) -> Iterator[Job]:
        flips = toggles.flips(self.base, base, self.head, head) if self.base and base and head else []
        scenario = head or base
        assert scenario
        skipped = tuple(flips[limits.TOGGLES :])
        yield Job(base, head and replace(head, skipped_toggles=skipped), self._cost(scenario))
        for flip in flips[: limits.TOGGLES]:
            old, new = exploring.flipped(base or scenario, scenario, flip)
            yield Job(old, new, self._cost(new))

    def _cost(self, scenario: Scenario) -> float:
        seconds: float = self.workspace.cache.load(timing_key(scenario)) or 1
        return seconds * len(steps.allowed(scenario))

    def older(self, ref: str, scenario: Scenario) -> tuple[Side, Scenario] | None:
        """The scenario as an `upgrade_from` ref has it; with today's files, where that ref lacks it."""
        side = self.workspace.memo(("older", ref), partial(self._older, ref))
        for old, new, _ in self.workspace.memo(("pairs", ref), partial(pairs, side, self.head)):
            if old and new and (new.chart, new.name) == (scenario.chart, scenario.name):
                return side, old
        if side.tree.is_file(join(scenario.chart, "Chart.yaml")):
            values, fixtures = (
                tuple(filter(side.tree.is_file, paths)) for paths in (scenario.values, scenario.fixtures)
            )
            return side, replace(scenario, values=values, fixtures=fixtures)
        return None

    def _older(self, ref: str) -> Side:
        try:
            tree = CommitTree(self.repository, self.repository.commit(ref))
        except CannotCheck as error:
            raise CannotCheck(f"upgrade_from: {error}") from None
        return Side(tree, _earlier_project(tree, self.head.tree, given_config(self.request)), self.workspace)


def timing_key(scenario: Scenario) -> str:
    return key("seconds", scenario.chart, scenario.origin or scenario.name)


@contextmanager
def planned(request: Request) -> Iterator[Plan]:
    """CannotCheck for a bad config or policy, an unknown revision, or nothing to check."""
    if not request.repo.is_dir():
        raise CannotCheck(f"{request.repo} is not a folder")
    with (
        tempfile.TemporaryDirectory(prefix="daytwo-", ignore_cleanup_errors=True) as scratch,
        closing(Repository(request.repo)) as repository,
    ):
        cache = Cache(request.store or FolderStore(Path(scratch, "cache")))
        yield _plan(
            request, repository, Workspace(cache, Path(scratch), request.dependency_hosts, request.logins)
        )


def _plan(request: Request, repository: Repository, workspace: Workspace) -> Plan:
    def at(revision: str) -> Tree:
        commit = repository.commit(revision)
        return workspace.memo(("tree", commit), partial(CommitTree, repository, commit))

    def base_tree(base: str) -> Tree:
        return at(base if merge else repository.merge_base(base, request.head or "HEAD"))

    config = given_config(request)
    own = at(request.head) if request.head else FolderTree(request.repo)
    merge, conflict = _merge(request, repository, own, workspace.scratch)
    tree = merge.tree if merge else own
    with ThreadPoolExecutor(1) as pool:  # git lists the base while the head's charts are found
        earlier = pool.submit(base_tree, request.base) if request.base else None
        head = Side(tree, _head_project(tree, config), workspace)
    base = None
    if earlier:
        base = Side(earlier.result(), _earlier_project(earlier.result(), head.tree, config), workspace)
    proposed = None
    if request.rules_from:
        rules = target_rules(at(request.rules_from), head.tree, config, request)
        proposed = proposed_rules(head, base, rules, request)
    else:
        rules = rules_of(load_policies(policies_beside(request) or head.tree), head.project, request)
    plan = Plan(
        request, head, base, rules, proposed, tuple(pairs(base, head)), repository, config, merge, conflict
    )
    if not plan.jobs and (request.scenarios or request.charts):
        raise CannotCheck(_none_selected(request, head))
    return plan


def _none_selected(request: Request, head: Side) -> str:
    scenarios = [one for one in head.project.scenarios if selected(one.chart, request.charts)]
    if scenarios:
        known = sorted({f"{one.chart}: {one.name}" for one in scenarios})
        return "\n".join([f"no scenario matches {' '.join(request.scenarios)}; there are", *known[:50]])
    roots = dict.fromkeys(discovery.charts(head.tree), "charts") | dict.fromkeys(
        clusters(head.tree), "clusters"
    )
    if unlisted := [root for root in roots if selected(root, request.charts)]:
        return f"{unlisted[0]} is in no scenario; see `{roots[unlisted[0]]}` in {request.config or NAMES[0]}"
    wanted = [glob for glob in request.charts if glob.removesuffix("/*") not in set(request.charts) - {glob}]
    if wanted and head.chart_name(wanted[0]):
        return f"{wanted[0]} is a library chart or a subchart; check a chart that uses it"
    charts = sorted({one.chart for one in head.project.scenarios})
    named = [chart for chart in charts if {head.chart_name(chart), chart.rpartition("/")[2]} & set(wanted)]
    advice = f"; did you mean {quoted(named[0])}?" if named else hint(" ".join(wanted), charts)
    what = "chart or cluster" if any(one.root_manifests for one in head.project.scenarios) else "chart"
    return f"no {what} in {' '.join(wanted) or request.repo}{advice}"


def _merge(
    request: Request, repository: Repository, head: Tree, scratch: Path
) -> tuple[Merge | None, str | None]:
    if request.merged == "no" or not request.base:
        return None, None
    try:
        return merged(repository, head, request.base, scratch), None
    except CannotMerge as error:
        if request.merged == "yes":
            raise
        return None, str(error)


def given_config(request: Request) -> ConfigFile | None:
    try:
        return ConfigFile(str(request.config), request.config.read_bytes()) if request.config else None
    except OSError as error:
        raise CannotCheck(f"{request.config} cannot be read: {error.strerror}") from None


def policies_beside(request: Request) -> Tree | None:
    """A config that is kept apart from the repository may bring its own .daytwo/policies."""
    folder = request.config.resolve().parent if request.config else None
    if folder and folder != request.repo.resolve() and (folder / ".daytwo/policies").is_dir():
        return FolderTree(folder)
    return None


def _head_project(tree: Tree, config: ConfigFile | None) -> Project:
    try:
        return load_project(tree, config or find_config(tree))
    except CannotCheck as in_config:
        try:
            load_policies(tree)
        except CannotCheck as in_policies:
            raise CannotCheck(f"{in_config}\n{in_policies}") from None
        raise


def _earlier_project(tree: Tree, head: Tree, config: ConfigFile | None) -> Project:
    """By its own config; by the head's where it has none, or a broken one that the change mends."""
    try:
        return load_project(tree, config or find_config(tree) or find_config(head), lenient=True)
    except CannotCheck:
        return load_project(tree, config or find_config(head), lenient=True)
