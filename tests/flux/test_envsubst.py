from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.deployers.flux.envsubst import evaluate, parse
from bot.kustomize.inputs import OutOfSight
from bot.plumbing.errors import BadInput

VALUES = {"HOST": "db.eu.example", "EMPTY": "", "UP": "LOUD"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("${HOST}:$HOST", "db.eu.example:$HOST"),
        ("$${HOST} $$ $$${UP}", "${HOST} $ $LOUD"),
        ("${NONE:=a} ${EMPTY:-b} ${NONE=c} ${UP:-d} ${NONE:-}", "a b c LOUD "),
        ("${NONE:?a} ${UP:+b}", "a LOUD"),
        ("${NONE:-x-${UP}-y}", "x-LOUD-y"),
        ("${#UP} ${UP,} ${UP,,} ${HOST^} ${HOST^^}", "4 lOUD loud Db.eu.example DB.EU.EXAMPLE"),
        ("${HOST:3} ${HOST:3:2} ${HOST: x}", "eu.example eu db.eu.example"),
        ("${HOST#*.} ${HOST##*.} ${HOST%.*} ${HOST%%.*}", "eu.example example db.eu db"),
        (r"${HOST/./-} ${HOST//./\/} ${HOST//./}", "db-eu.example db/eu/example dbeuexample"),
        ("${HOST/#db/web} ${HOST/%example/org}", "web.eu.example db.eu.org"),
    ],
)
def test_expressions(text, expected):
    assert evaluate(parse(text), VALUES, complete=True) == (expected, [], set())


def test_a_variable_in_a_default_is_undefined_even_if_that_is_not_needed():
    assert evaluate(parse("${A}${UP:-${B}}${EMPTY:-${C}}${EMPTY}"), VALUES, True) == (
        "LOUD",
        ["A", "B", "C"],
        set(),
    )


def test_an_unknown_value_is_neither_undefined_nor_defaulted():
    assert evaluate(parse("${A} ${B:=b} ${UP}"), VALUES, complete=False) == ("${A} ${B} LOUD", [], {"A", "B"})


@pytest.mark.parametrize("text", ["${A", "${}", "${A-b}", "${list[@]}", "${!A}", "${{ a }}", "${A:-" * 99])
def test_what_flux_refuses(text):
    with pytest.raises(BadInput, match="Flux cannot read"):
        parse(text)


def test_expressions_that_multiply_their_text_are_stopped():
    with pytest.raises(OutOfSight, match="more than 32 MB"):
        evaluate(parse("${A//a/" * 9 + "${A}" + "}" * 9), {"A": "a" * 100}, True)


@given(st.text(st.sampled_from("${}:-=/#%\\AUP1*[")))
def test_escaped_text_comes_back_and_no_text_crashes(text):
    assert evaluate(parse(text.replace("$", "$$")), {}, True) == (text, [], set())
    with suppress(BadInput):
        evaluate(parse("${UP" + text), VALUES, True)
