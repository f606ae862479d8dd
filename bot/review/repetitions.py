"""A scenario rehearsed more than once, so that chance and the clock are not held against the head.

It is repeated only if the chart's source can vary, and only at the steps where the sides differ.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from bot import checks
from bot.checks import Change
from bot.helm.renderer import is_unparsable
from bot.model import names, steps, volatility
from bot.model.names import Names
from bot.model.policy import Policy
from bot.model.snapshot import Rehearsal, Snapshot
from bot.model.steps import STEPS, Repetition, Step
from bot.rehearsal import samples
from bot.rehearsal.rehearser import Rehearser
from bot.rehearsal.samples import Samples
from bot.review import flaky, judge
from bot.review.outcome import SideResult, loaded

Rows = Mapping[str, list[Step]]
Changes = Callable[[str, Rehearsal, Rehearsal | None], Change]  # from a side, its rehearsal and the base's
_FIRST = Repetition()


class Repetitions:
    """`rehearser` gives a side's rehearser for a repetition. The sides are the keys of `rows`."""

    def __init__(
        self, rehearser: Callable[[str, Repetition], Rehearser], rows: Rows, change: Changes
    ) -> None:
        self._rehearser, self._change = rehearser, change
        self._made: dict[Repetition, dict[str, Rehearsal]] = {}
        self._asked: dict[Repetition, set[tuple[str, Step]]] = {}
        self._ready: dict[Repetition, dict[str, Rehearsal]] = {}
        self._rehearse(_FIRST, rows)
        self._first = self._made[_FIRST]

    def rehearsals(self) -> dict[str, Rehearsal]:
        return judge.redacted({name: self._rehearser(name, _FIRST) for name in self._first}, self._named())

    def _named(self) -> dict[str, Rehearsal]:
        """The first repetition, with the repeats and the names that all repetitions gave."""
        done = {
            name: replace(first, repeated=tuple(self._repeated(name))) for name, first in self._first.items()
        }
        known = Names()
        for made in self._made.values():
            for rehearsal in made.values():
                known |= rehearsal.names
        groups = [
            [[snapshot.rendered for snapshot in group] for group in samples.groups(one)]
            for one in done.values()
        ]
        known |= names.by_chance(groups)
        return {name: replace(one, names=known) for name, one in done.items()}

    def settle_differences(self) -> None:
        """Repeats each step at which the sides differ, until that is known to be chance or not."""
        if self._repeats() and any(map(_renames, self._first.values())):
            for repetition in self._schedule(many=False):
                row = steps.repeat("install") if repetition.not_before else STEPS["install"]
                self._rehearse(repetition, {name: [row] for name in self._first})
        if len(self._first) < 2 or not self._doubtful(None):
            return
        for index, repetition in enumerate(self._schedule()):
            # A value that `lookup` carries along, or a date, agrees in all renders of one repetition.
            doubtful = self._doubtful(self._repeats() + 1 if index else None)
            if not doubtful:
                return
            rows = [STEPS[step] for step in STEPS if step in doubtful]
            if repetition.not_before:
                rows.append(steps.repeat("install"))
            self._rehearse(repetition, dict.fromkeys(self._first, rows))

    def judged(
        self, first: Mapping[str, Rehearsal], policies: Mapping[str, Mapping[str, Policy]], retry: bool
    ) -> dict[str, SideResult]:
        """Each side under its policies. With `retry`, what one side shows is sought again on the other."""
        judged = {
            name: judge.judge(policies[name], self._change(name, first[name], first.get("base")))
            for name in first
        }
        if not retry or "head" not in judged or not self._repeats() or self._only_head_is_unparsable():
            return judged
        sampled = {name: Samples(rehearsal) for name, rehearsal in first.items()}
        schedule = self._schedule(any(side.may_hide(self._repeats()) for side in sampled.values()))
        sought = self._worth_searching(sampled, schedule)
        for digest, policy in policies["head"].items():
            if all(digest in one["found"] for one in judged.values()):
                shown = {name: loaded(one["found"][digest]) for name, one in judged.items()}
                shown = self._without_flakes(policy, shown, first, schedule, sought)
                # A head that fails is told to have fixed nothing but other failures.
                if not judged["head"]["failed"] or checks.named(policy.check).reports == "failures":
                    shown = self._confirmed(policy, shown, first)
                for name, found in shown.items():
                    judged[name]["found"][digest] = [one.to_json() for one in found]
        return judged

    def _only_head_is_unparsable(self) -> bool:
        failures = [
            (name, snapshot.failure.message)
            for name, rehearsal in self._first.items()
            for snapshot in rehearsal.snapshots.values()
            if snapshot.failure
        ]
        return bool(failures) and all(name == "head" and is_unparsable(error) for name, error in failures)

    def _without_flakes(
        self,
        policy: Policy,
        found: dict[str, flaky.Found],
        first: Mapping[str, Rehearsal],
        schedule: list[Repetition],
        sought: list[Repetition],
    ) -> dict[str, flaky.Found]:
        """One policy's occurrences on each side, once chance is taken out of them."""
        probes = self._probes(policy)
        # A check that repeats a step has taken its own samples.
        sampling = any(probe.sample for probe in probes)
        searches = bool(sought) and not sampling
        shown = {name: [(0, listed)] for name, listed in found.items()}
        for repetition in [Repetition(1)] if sampling else schedule:
            if not (rows := self._steps_to_repeat(found, policy, searches and repetition in sought, probes)):
                break
            for name, again in self._again(repetition, rows, first).items():
                shown[name].append(
                    (repetition.number, _found(policy, self._change(name, again, first.get("base"))))
                )
            found = flaky.merged(shown, searches)
        return found

    def _confirmed(
        self, policy: Policy, found: dict[str, flaky.Found], first: Mapping[str, Rehearsal]
    ) -> dict[str, flaky.Found]:
        """What the base showed only by chance is not the change's to have fixed."""
        probes = self._probes(policy)
        if any(probe.sample for probe in probes) or not flaky.lacking(found["head"], found.get("base", [])):
            return found
        read = judge.steps_read([policy], first["base"].scenario)
        again = self._again(Repetition(1), {"base": [*read.values(), *probes]}, first)["base"]
        return found | {"base": flaky.confirmed(found, _found(policy, self._change("base", again, None)))}

    def _again(
        self, repetition: Repetition, rows: Rows, first: Mapping[str, Rehearsal]
    ) -> dict[str, Rehearsal]:
        """Ready to be judged: under the names of the first repetition, whose secrets it knows too."""
        ready = self._ready.setdefault(repetition, {})
        asked = self._asked.setdefault(repetition, set())
        if wanted := {(name, row) for name in rows for row in rows[name]} - asked:
            asked |= wanted
            self._rehearse(repetition, rows)
            made = {
                name: replace(one, names=first[name].names) for name, one in self._made[repetition].items()
            }
            sides = {name: self._rehearser(name, repetition) for name in made}
            for name, rehearsal in first.items():
                sides[f"first {name}"], made[f"first {name}"] = self._rehearser(name, _FIRST), rehearsal
            ready |= judge.redacted(sides, made)
        return {name: ready[name] for name in rows}

    def _steps_to_repeat(
        self, found: Mapping[str, flaky.Found], policy: Policy, searches: bool, probes: list[Step]
    ) -> Rows:
        """For each side, the steps at which the other one shows more."""
        rows = {}
        for name, first in self._first.items():
            others = [one for other, listed in found.items() if other != name for one in listed]
            at = flaky.steps_of(flaky.lacking(found[name], others))
            if at or (searches and name == "head"):
                read = judge.steps_read([policy], first.scenario)
                # A check with probes compares steps with each other, so it needs them all.
                whole = probes or (searches and name == "head") or not at <= read.keys()
                rows[name] = [row for row in read.values() if whole or row.name in at | {"install"}] + probes
        return rows

    def _probes(self, policy: Policy) -> list[Step]:
        allowed = steps.allowed(self._first["head"].scenario)
        asked = (
            probe for name in self._first for probe in judge.probes([policy], self._rehearser(name, _FIRST))
        )
        return list({one.name: one for one in asked if (one.probes or one.name) in allowed}.values())

    def _worth_searching(
        self, sampled: Mapping[str, Samples], schedule: list[Repetition]
    ) -> list[Repetition]:
        """The repetitions in which the head may show a fault of its own that its first one hid."""
        head, base = sampled["head"], sampled.get("base")
        source = self._sources("head")
        if base and source.few_outcomes and not self._sources("base").few_outcomes:
            return schedule
        if all(base and base.varies(place) for place in head.unstable):
            return []
        if source.few_outcomes and head.shows_few_outcomes():
            return schedule
        return [repetition for repetition in schedule if repetition.not_before]

    def _schedule(self, many: bool = True) -> list[Repetition]:
        repetitions = [Repetition(number) for number in range(1, (self._repeats() if many else 1) + 1)]
        if not any(self._sources(name).clock for name in self._first):
            return repetitions
        # Later than any render of either side, however old the cached ones are. The time zone of such a
        # repetition is one second short of a day ahead, so the time of day changes after two seconds.
        times = [
            snapshot.release.time + (0 if snapshot.step.after else 2)
            for rehearsal in self._first.values()
            for snapshot in rehearsal.snapshots.values()
        ]
        return [Repetition(0, max(times, default=0)), *repetitions]

    def _doubtful(self, enough: int | None) -> Collection[str]:
        if not self._repeats():
            return ()
        return samples.doubtful_steps([Samples(one) for one in self._named().values()], enough)

    def _repeats(self) -> int:
        return max(self._sources(name).repeats for name in self._first)

    def _sources(self, name: str) -> volatility.Sources:
        return volatility.scan(self._rehearser(name, _FIRST).mentions)

    def _repeated(self, name: str) -> Iterable[Snapshot]:
        for repetition, made in self._made.items():
            for snapshot in made[name].snapshots.values() if repetition != _FIRST and name in made else ():
                if not repetition.shares(snapshot.step):
                    yield snapshot

    def _rehearse(self, repetition: Repetition, rows: Rows) -> None:
        """Both sides at once."""
        rehearsers = {name: self._rehearser(name, repetition) for name in rows}
        with ThreadPoolExecutor(2) as pool:
            started = {name: pool.submit(rehearsers[name].rehearse, rows[name]) for name in rows}
            self._made.setdefault(repetition, {}).update(
                {name: done.result() for name, done in started.items()}
            )


def _found(policy: Policy, change: Change) -> flaky.Found:
    return loaded(judge.judge({policy.id: policy}, change)["found"].get(policy.id, []))


def _renames(rehearsal: Rehearsal) -> bool:
    """Whether names differ from step to step, which only a repeat can put down to chance."""
    stable = rehearsal.names.ref
    return (
        len(
            {frozenset(stable(one.ref) for one in snapshot.rendered) for snapshot in rehearsal.at(steps.LIFE)}
        )
        > 1
    )
