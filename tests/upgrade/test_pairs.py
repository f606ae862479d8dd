import pytest

from tests.upgrade.pairs import HELMS, PAIRS, rehearsed


@pytest.mark.parametrize("helm", HELMS)
def test_each_pair_gets_the_verdict_that_a_real_server_gave(repo, helm):
    assert rehearsed(repo, helm) == {pair.name: pair.findings(helm) for pair in PAIRS}
