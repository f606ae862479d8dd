"""What the GitLab stand-in holds, and what its users can do there."""

import itertools
import re
import threading
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from tests.repos import Repo

BOT, AUTHOR, MAINTAINER, STRANGER = 1, 2, 3, 4
USERNAMES = {BOT: "daytwo-bot", AUTHOR: "author", MAINTAINER: "maintainer", STRANGER: "stranger"}

ids = itertools.count(100)
lock = threading.RLock()


def user(id):
    return {"id": id, "username": USERNAMES[id]}


class Project:
    def __init__(self, folder, files, has_ci=True):
        self.id = next(ids)
        self.path = f"platform/charts-{self.id}"
        self.repo = Repo(folder / self.path)
        self.has_ci = has_ci
        self.roles = {BOT: 30, AUTHOR: 30, MAINTAINER: 40}
        self.merge_requests = {}
        self.pipelines = []
        self.statuses = []
        self.hooks = []
        self.protected = set()  # branches to which only Maintainers may push
        self.repo.write(files)
        self.repo.commit("start")

    def commit(self, parent, files, ref):
        self.repo.git("checkout", "--quiet", "--detach", parent)
        self.repo.write(files)
        sha = self.repo.commit(f"change {next(ids)}")
        self.repo.git("update-ref", ref, sha)
        return sha

    def push(self, files, branch="main", parent=None):
        """GitLab tells no merge request of a push to its target."""
        return self.commit(parent or branch, files, f"refs/heads/{branch}")

    def open(self, files, fork=None, pipeline=True):
        iid = len(self.merge_requests) + 1
        request = MergeRequest(self, iid, fork or self, f"topic-{iid}", self.repo.git("rev-parse", "main"))
        request.push(files, pipeline)
        self.merge_requests[iid] = request
        return request

    def add_pipeline(self, sha, ref, source="push"):
        pipeline = {"id": next(ids), "project_id": self.id, "sha": sha, "ref": ref, "source": source}
        self.pipelines.append(pipeline)
        return pipeline


@dataclass(eq=False)
class MergeRequest:
    project: Project
    iid: int
    source: Project
    source_branch: str
    sha: str
    target_branch: str = "main"
    state: str = "opened"
    previous: str | None = None
    diff_refs: dict | None = None
    head_pipeline: dict | None = None
    locked: bool = False  # its discussion
    updated_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    notes: list = field(default_factory=list)
    quick_actions: list = field(default_factory=list)  # those that the bot's notes have run

    @property
    def ref(self):
        return f"refs/merge-requests/{self.iid}/head"

    def push(self, files, pipeline=True, prepared=True):
        """Until it is `prepared`, the ref and the diff are those of the commit before, as the pipeline is."""
        ref = f"refs/heads/{self.source_branch}" if self.source is self.project else f"refs/forks/{self.iid}"
        sha = self.project.commit(self.sha, files, ref if prepared else "refs/hidden")
        with lock:
            self.previous, self.sha = self.sha, sha
            self.add_note(AUTHOR, "added 1 commit", system=True)
            if prepared:
                self.serve_ref()
                self.compute_diff()
            if pipeline:
                self.start_pipeline()
        return sha

    def also_into(self, branch):
        """Another merge request of the same branch. A branch's pipeline is the head pipeline of both."""
        other = replace(self, iid=len(self.project.merge_requests) + 1, target_branch=branch, notes=[])
        other.serve_ref()
        other.compute_diff()
        self.project.merge_requests[other.iid] = other
        return other

    def serve_ref(self):
        self.project.repo.git("update-ref", self.ref, self.sha)

    def compute_diff(self):
        tip = self.project.repo.git("rev-parse", self.target_branch)
        base = self.project.repo.git("merge-base", tip, self.sha)
        self.diff_refs = {"base_sha": base, "start_sha": tip, "head_sha": self.sha}

    def start_pipeline(self, merged_result=False):
        """It leaves `updated_at` alone."""
        sha, ref = self.sha, self.ref
        if merged_result:
            parents = ["-p", self.target_branch, "-p", self.sha]
            sha = self.project.repo.git("commit-tree", *parents, "-m", "merge", f"{self.sha}^{{tree}}")
            ref = f"refs/merge-requests/{self.iid}/merge"
        self.head_pipeline = self.project.add_pipeline(sha, ref, "merge_request_event")
        return self.head_pipeline

    def add_note(self, author, body, **more):
        with lock:
            note = {"id": next(ids), "author": user(author), "body": body.rstrip(), "system": False}
            self.notes.append(note | {"discussion_id": f"{note['id']:040x}", "position": None} | more)
            self.updated_at = datetime.now(UTC)
            return self.notes[-1]

    def event(self, action="update", **changes):
        about = {"iid": self.iid, "action": action, "last_commit": {"id": self.sha}}
        if action == "update" and not changes:
            about["oldrev"] = self.previous
        return self._payload("merge_request", AUTHOR, about) | {"changes": changes}

    def note_event(self, note):
        about = {"id": note["id"], "action": "create", "note": note["body"], "system": note["system"]}
        return self._payload("note", note["author"]["id"], about) | {"merge_request": {"iid": self.iid}}

    def _payload(self, kind, actor, about):
        project = {"id": self.project.id, "git_http_url": "unused:the-bot-builds-its-own-url"}
        return {"object_kind": kind, "user": user(actor), "project": project, "object_attributes": about}

    def bot_notes(self, kind):
        marker = re.compile(rf"<!-- daytwo/\d+ {kind}\b")
        return [note for note in self.notes if note["author"]["id"] == BOT and marker.match(note["body"])]

    @property
    def comment(self):
        """The text of the bot's one comment; empty if there is none."""
        comments = self.bot_notes("comment")
        return comments[0]["body"] if comments else ""

    @property
    def status(self):
        """The state that gates the merge: the bot's latest on the head pipeline."""
        return self.status_on(self.head_pipeline) if self.head_pipeline else None

    def status_on(self, pipeline):
        everywhere = [
            *self.project.statuses,
            *(self.source.statuses if self.source is not self.project else []),
        ]
        states = [status["status"] for status in everywhere if status["pipeline_id"] == pipeline["id"]]
        return states[-1] if states else None
