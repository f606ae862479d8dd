"""Small things that a reader stumbles over."""

from bot.checks import data_loss
from bot.kube.redaction import Redactor
from bot.model.findings import Occurrence
from bot.model.messages import variant, worded
from bot.trace import excerpts


def test_a_kind_gets_the_article_that_it_is_spoken_with():
    for named in ("an Ingress", "an HTTPRoute", "a HelmRelease", "a User", "an Application"):
        found = Occurrence("deleted", "error", cause={"kind": named.split()[1], "reason": variant("renamed")})
        assert worded(found, data_loss.MESSAGES).text == f"{named} is deleted: it was renamed"


def test_the_type_of_an_object_is_not_taken_for_a_credential():
    for line in ("kind: ExternalSecret", "  - kind: Secret", "apiVersion: external-secrets.io/v1"):
        assert excerpts.of(line, None, False, Redactor([])).text == line
    assert excerpts.of("kind: Swordfish", None, True, Redactor([])).text == "kind: (hidden)"
