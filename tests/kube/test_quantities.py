import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.kube.quantities import amount, canonical


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        (0.5, "500m"),
        (2, "2"),
        ("1.5Gi", "1536Mi"),
        ("2048Mi", "2Gi"),
        ("1000000", "1M"),
        ("0Gi", "0"),
        ("big", "big"),
    ],
)
def test_the_spelling_that_a_server_gives_back(written, stored):
    assert canonical(written) == stored


@given(st.integers(0, 10**9), st.sampled_from(["", "m", "k", "M", "Ki", "Gi", "e3", ".5", ".25Mi"]))
def test_respelling_keeps_the_amount(number, suffix):
    assert amount(canonical(f"{number}{suffix}")) == amount(f"{number}{suffix}") is not None
