"""The language itself. The true rules are those that oracle/test_custom.py holds against a real server."""

import random
import re

import pytest

from bot.kube import kinds, validation
from bot.kube.cel import syntax
from bot.kube.cel.budget import Budget, Spent
from bot.kube.cel.interpreter import Interpreter
from bot.kube.cel.values import Failure
from oracle.rules import SELF, TRUE_RULES, crd_of, ruled, sample

SCOPE = {"text": "hunter2", "numbers": [3, 1, 2], "table": {"a-b": 1}}


def evaluated(source, steps=100_000):
    return Interpreter(Budget(steps)).condition(syntax.parse(source).tree, SCOPE)


@pytest.mark.parametrize("rule", TRUE_RULES)
def test_a_true_rule_passes_and_its_opposite_refuses(rule):
    crd = crd_of(ruled({"rule": rule}, {"rule": f"!({rule}\n)", "message": "the opposite"}))
    assert validation.refusals(sample(SELF), kinds.NEWEST, crd) == [
        (("spec",), "breaks a rule of its CRD: the opposite", "always")
    ]


@pytest.mark.parametrize(
    "source",
    [
        "math.greatest(1, 2.5) == 2.5 && math.least(numbers) == 1 && math.abs(-2) == 2",
        "math.round(-2.5) == -3.0 && math.ceil(1.2) == 2.0 && math.sign(-0.5) == -1.0",
        "math.bitAnd(6, 3) == 2 && math.bitShiftLeft(1, 2) == 4 && math.bitShiftRight(-1, 63) == 1",
        "base64.encode(b'hi') == 'aGk=' && base64.decode('aGk') == b'hi'",
        "'%.2f %x %s%%'.format([1.5, 255, [1, 'a']]) == '1.50 ff [1, a]%' && 'ab'.reverse() == 'ba'",
        "numbers.sortBy(n, -n) == numbers.sort().reverse() && numbers.slice(1, 2) == [1]",
        "[[1], [1, [2]]].flatten().distinct() == [1, [2]] && lists.range(2) == [0, 1]",
        "cel.bind(text, size(text), text == 7) && cel.bind(unread, table.absent, true)",
        "table.`a-b` == 1 && ['a'].all(ip, ip.size() == 1) && 'ab'.findAll('a*') == ['a', '']",
        " || ".join(["false"] * 1000 + ["true"]),
    ],
    ids=lambda source: source[:30],
)
def test_the_extensions_that_only_policies_need(source):
    assert evaluated(source)


@pytest.mark.parametrize(
    "source",
    [
        "text.all(letter, true)",
        "'h' in text",
        "text > 1",
        "numbers.filter(n, n) != []",
        "text.orValue(1) != 1",
        "numbers.hasValue()",
        "text.major() != 9",
        "text.isLessThan('z')",
        "numbers[-1] == 2",
        "int(text) != 1",
        "!bool(text)",
        "size(text * 2) > 0",
        "9223372036854775807 + 1 > 0",
        "timestamp(0).getHours(text) == 0",
    ],
)
def test_a_wrong_type_or_value_is_an_error_that_quotes_no_data(source):
    with pytest.raises(Failure) as error:
        evaluated(source)
    assert SCOPE["text"] not in str(error.value)


@pytest.mark.parametrize(
    "source", ["(" * 500 + "1" + ")" * 500, "!" * 500 + "true", "a" + ".b" * 500, "1" + " + 1" * 500], ids=len
)
def test_deep_nesting_is_refused_before_it_runs(source):
    with pytest.raises(syntax.Malformed, match="nested too deeply"):
        syntax.parse(source)


def test_a_macro_binds_its_variable_only_within_itself():
    parsed = syntax.parse("a.all(b, b == c) && b && cel.bind(d, d, d) && math.abs(e).size()")
    assert (parsed.variables, parsed.functions) == (["a", "c", "b", "d", "e"], ["math.abs", "size"])


def test_garbled_expressions_end_in_errors_of_cel_and_not_of_python():
    dice, outcomes = random.Random(1), set()
    rules = [re.findall(r"'[^']*'|\w+|[=!<>&|]+|\S", rule.replace("self", "table")) for rule in TRUE_RULES]
    for _ in range(5000):
        tokens = list(dice.choice(rules))
        tokens[dice.randrange(len(tokens))] = dice.choice([*dice.choice(rules), *SCOPE, "null", "[]", "{}"])
        try:
            outcomes.add(evaluated(" ".join(tokens)))
        except (Failure, Spent) as error:
            outcomes.add(type(error))
    assert outcomes >= {True, False, Failure, syntax.Malformed}
