"""The bot and a chart's host that is down."""

import pytest

from tests.fleets import chart_repository, flux, helm_release, renaming_claim, text
from tests.service.fleet import HURRIED, until

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def options():
    return {"timing": HURRIED, "DEPENDENCY_HOSTS": "127.0.0.1"}


def test_an_outage_is_no_success_and_the_verdict_follows_by_itself(service, server):
    renaming_claim(server)
    index, server.routes["/index.yaml"] = server.routes["/index.yaml"], (503, {}, b"")
    project = service.gitlab.project(flux(apps=[chart_repository(server.url), helm_release()]))
    request = project.open({"apps/web.yaml": text(helm_release("2.0.0"))})
    service.send(request.event("open"))
    until(lambda: "keeps trying" in (request.comment or "") and request.status == "failed")
    assert "answers 503" in request.comment

    server.routes["/index.yaml"] = index
    until(lambda: "error[data-loss]" in request.comment)
    service.settle()
    assert (request.status, "keeps trying" in request.comment) == ("failed", False)
