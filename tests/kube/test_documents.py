import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.kube.documents import load, load_all
from bot.plumbing.errors import BadInput
from tests.rehearsal.charts import config_map, rehearse, seen

SCALARS = (
    "[yes, n, Off, ~, 0755, 0o17, 0x1f, 1_000, 1e3, .5, 1.30, 1:30, 2027-03-01, =, '1', !!str 2, 08, 1.2.3]"
)


def test_scalars_are_read_as_helm_reads_them(repo):
    repo.chart(config_map(read="{{ .Values.all | toJson | quote }}"), values=f"all: {SCALARS}")
    assert load(SCALARS) == json.loads(seen(rehearse(repo, ["install"]), "read")["install"])


def test_keys_are_text_and_merges_give_way():
    text = "a: &a {x: 1, z: 2}\nb: {<<: *a, z: 3}\n80: http\n---\n---\nlast"
    assert load_all(text) == [{"a": {"x": 1, "z": 2}, "b": {"x": 1, "z": 3}, "80": "http"}, "last"]


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers() | st.text("ab: #1"),
        lambda inner: st.lists(inner) | st.dictionaries(st.text("ab1"), inner),
        max_leaves=10,
    )
)
def test_json_is_read_as_it_is(value):
    assert load(json.dumps(value)) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[" * 300, "nested more than 200 deep"),
        (
            "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "aliases expand",
        ),
        ("a: &a [*a]", "line 1: alias to an unknown anchor"),
        ("a: 1\nb: c: d", "line 2: mapping values"),
    ],
    ids=["nesting", "aliases", "cycle", "syntax"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, cause):
    with pytest.raises(BadInput, match=cause):
        load(text)


def test_a_commit_id_that_looks_like_a_huge_number_stays_text():
    assert load("tag: 12e4567") == {"tag": "12e4567"}
