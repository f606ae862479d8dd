"""A whole review in this process."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed

from bot.model.findings import Report
from bot.plumbing import faults, programs
from bot.plumbing.errors import BadInput, CannotCheck, MachineFault
from bot.review.conclude import conclude
from bot.review.job import cached_outcome, run_job
from bot.review.order import in_order, likely_changed_first
from bot.review.outcome import Outcome
from bot.review.plan import Plan, planned
from bot.review.request import Request

# Told how many scenarios are done, of how many, and the last one's title.
Progress = Callable[[int, int, str], None]


def review(request: Request, progress: Progress | None = None) -> Report:
    try:
        with planned(request) as plan:
            return conclude(plan, outcomes(plan, progress))
    except (CannotCheck, BadInput, MachineFault, OSError) as error:
        return Report(error=faults.describe(error))


def outcomes(plan: Plan, progress: Progress | None = None) -> dict[int, Outcome]:
    jobs = plan.jobs
    done: dict[int, Outcome] = {}
    running = {}
    # One more than there are cores: while a scenario is judged, or waits, another keeps Helm busy.
    pool = ThreadPoolExecutor(programs.cores() + 1)
    patient = True
    try:
        for group in likely_changed_first(plan):
            done |= {index: known for index in group if (known := cached_outcome(plan, jobs[index]))}
            for index in in_order(plan, (index for index in group if index not in done)):
                running[pool.submit(run_job, plan, jobs[index])] = index
        if progress and running:
            progress(len(done), len(jobs), jobs[next(iter(running.values()))].title)
        for future in as_completed(running):
            done[running[future]] = future.result()
            if progress:
                progress(len(done), len(jobs), jobs[running[future]].title)
    except KeyboardInterrupt:
        patient = False
        raise
    finally:
        pool.shutdown(wait=patient, cancel_futures=True)
    return done
