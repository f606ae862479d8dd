"""oracle/test_sizes.py finds the same limits with the real kubectl and Helm."""

import random

from bot.kube import sizes
from tests.flux.manifests import thing


def test_the_last_applied_copy_counts_as_go_writes_it():
    texts = ("a" * 250_000, "a" * 270_000, "<" * 50_000)
    found = [sizes.exceeds_last_applied(thing("ConfigMap", "a", data={"a": text})) for text in texts]
    assert found == [False, True, True]


def test_a_release_is_stored_compressed_and_without_its_subcharts():
    noise = random.Random(1).randbytes(900_000)
    charts = (
        {"a.bin": noise},
        {"a.bin": noise[:700_000]},
        {"a.bin": bytes(5 << 20)},
        {"charts/a.tgz": noise},
    )
    assert [sizes.exceeds_release_record(files, b"", []) for files in charts] == [True, False, False, False]
