"""Which pipeline gates a merge, and what a status may say there.

GitLab computes a pipeline's state from its jobs and statuses alike. Where no job counts, daytwo's status
would decide alone, and let code merge that no test has run on.
"""

from bot.gitlab.client import SPARE_STATUS_NAME, STATUS_NAME, GitLab
from bot.gitlab.model import Gate, MergeRequest, Pipeline, Status, StatusState


def pipeline_gate(gitlab: GitLab, request: MergeRequest) -> Gate | None:
    """The head pipeline, unless it is an older commit's. One of merged results runs on a merge commit."""
    pipeline = request.pipeline
    if pipeline is None:
        return None
    if pipeline.sha != request.head:
        if not pipeline.ref.endswith((f"/{request.address.iid}/merge", f"/{request.address.iid}/train")):
            return None
        parents = gitlab.parents(pipeline.project, pipeline.sha)
        # A merge train may squash or rebase, but a push takes the merge request off it.
        if parents is not None and request.head not in parents and pipeline.ref.endswith("/merge"):
            return None
    return Gate(pipeline.project, pipeline.sha, pipeline.id)


def branch_gate(request: MergeRequest) -> Gate:
    """Used if there is no pipeline. A status on a branch creates one, which GitLab takes for real CI."""
    if request.source_project is None:
        return target_gate(request)
    return Gate(request.source_project, request.head, ref=request.source_branch)


def target_gate(request: MergeRequest) -> Gate:
    """Uses the merge request's ref, since the target project may have a branch named like the fork's."""
    return Gate(request.address.project, request.head, ref=f"refs/merge-requests/{request.address.iid}/head")


def permitted(gitlab: GitLab, request: MergeRequest, gate: Gate, status: Status) -> Status | None:
    """The status to post, changed so that it alone never makes a merge possible. None: post nothing."""
    pipeline = request.pipeline if gate.pipeline else None
    if pipeline and _failed_to_start(gitlab, pipeline, gate):
        # Any status has GitLab compute the pipeline's state anew, and forget the failure.
        return _because(status, "failed", "the CI configuration is invalid") if gitlab.status(gate) else None
    would_create = pipeline is None and status.state == "running"
    if not (status.passes or would_create) or has_jobs(gitlab, gate):
        return status
    if pipeline and not pipeline.is_external:
        return _because(status, "skipped", "no CI job ran") if status.state == "success" else status
    if not _expects_pipeline(gitlab, request):
        return status
    if status.passes and gitlab.status(gate):  # even `skipped` passes in some projects
        return _because(status, "canceled", "the project's own pipeline is missing")
    return None


def _failed_to_start(gitlab: GitLab, pipeline: Pipeline, gate: Gate) -> bool:
    return pipeline.is_invalid or (pipeline.status in ("failed", "canceled") and not gitlab.jobs(gate))


def has_jobs(gitlab: GitLab, gate: Gate) -> bool:
    """Whether anything but daytwo counts towards the pipeline's state."""
    ours = STATUS_NAME, SPARE_STATUS_NAME
    return any(not job.is_skipped and job.name not in ours for job in gitlab.jobs(gate))


def _expects_pipeline(gitlab: GitLab, request: MergeRequest) -> bool:
    """False for a project without CI. Auto DevOps and outside CI have no file, but show on the target."""
    project = request.address.project
    tip = gitlab.tip(project, request.target_branch) or request.head
    if gitlab.project(project).has_ci and gitlab.has_ci_file(project, tip, request.head):
        return True
    return has_jobs(gitlab, Gate(project, tip))


def _because(status: Status, state: StatusState, why: str) -> Status:
    return Status(state, f"{why}; {status.description}")
