"""What a shell word may turn out to be when the script runs."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from bot.checks.api_pinning.shell import Assignment, Command, Program, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

# Separates the words that one written word expands to.
SPLIT = "\x1f"
OUTPUT = "$(...)"

_MOST_VALUES = 64
_LONGEST = 4096
_DEEPEST = 40
_EXPANSION = re.compile(
    r"\$\{?(?P<name>\w+|[@*])(?P<all>\[[@*]\])?(?P<operator>:?[-=?]|//?|##?|%%?)?(?P<rest>.*?)\}?"
)


def side_by_side(choices: Sequence[Sequence[str]]) -> list[list[str]]:
    """The first choice of each, then the second, and so on. That covers every choice without a product."""
    rounds = max(map(len, choices), default=1)
    return [[options[index % len(options)] for options in choices] for index in range(rounds)]


class Expander:
    """Gives a word's possible values. What is not known stays as `${NAME}` or as OUTPUT."""

    def __init__(
        self, program: Program, environment: Mapping[str, str], output: Callable[[Command], list[str]]
    ) -> None:
        self._program = program
        self._environment = environment
        self._output = output
        self._known: dict[object, list[str]] = {}  # by a word's id, or by function and argument
        self._depth = 0
        self.callers: dict[str, list[Command]] = defaultdict(list)
        for command in program.commands.values():
            self.callers[command.name].append(command)

    def values(self, word: "Node", function: str, split: bool = True) -> list[str]:
        if word.id not in self._known:
            self._known[word.id] = [OUTPUT]  # what a value that is made from itself gets
            if self._depth < _DEEPEST:
                self._depth += 1
                self._known[word.id] = _bounded(self._values(word, function, split))
                self._depth -= 1
        return self._known[word.id]

    def _values(self, word: "Node", function: str, split: bool) -> list[str]:
        text = text_of(word)
        match word.type:
            case "raw_string" | "ansi_c_string":
                return [text.removeprefix("$")[1:-1]]
            case "string":
                return self._string(word, function)
            case "concatenation" | "array":
                parts = [self.values(part, function, split) for part in word.named_children]
                return [(SPLIT if word.type == "array" else "").join(row) for row in side_by_side(parts)]
            case "simple_expansion" | "expansion":
                values = self._expansion(text.strip(), word.start_byte, function)
            case "command_substitution":
                inner = self._program.commands.get(word.start_byte + len(text) - len(text.lstrip("$(` \n")))
                while inner and inner.output:
                    inner = inner.output
                values = self._output(inner) if inner else [OUTPUT]
            case _:
                return [re.sub(r"\\(.)", r"\1", text)]
        return [SPLIT.join(value.split()) for value in values] if split else values

    def _string(self, word: "Node", function: str) -> list[str]:
        text = text_of(word)
        parts = []
        position = 1
        for child in word.named_children:
            if child.type != "string_content":
                # The grammar counts the blanks before an expansion as its own.
                start = child.end_byte - word.start_byte - len(text_of(child).lstrip())
                parts += [[_unescaped(text[position:start])], self.values(child, function, split=False)]
                position = child.end_byte - word.start_byte
        return ["".join(row) for row in side_by_side([*parts, [_unescaped(text[position:-1])]])]

    def _expansion(self, text: str, position: int, function: str) -> list[str]:
        use = _EXPANSION.fullmatch(text)
        if not use:
            return [OUTPUT]
        unknown = f"${{{use['name']}}}"
        operator, rest = (use["operator"] or "").lstrip(":"), use["rest"]
        values = self._variable(use["name"], position, function)
        if operator in ("-", "="):
            return [value for value in values if value] or [rest.strip("\"'")]
        if operator == "?" or not (operator or rest):
            return values or [unknown]
        return [_edited(value, operator, rest) or unknown for value in values] or [unknown]

    def _variable(self, name: str, position: int, function: str) -> list[str]:
        if name.isdigit():
            return self._argument(function, int(name[:4]))
        assignments = self._program.assignments.get(name, [])
        before = bisect_right(assignments, position, key=lambda assignment: assignment.position)
        reaching: list[Assignment] = []
        inherited = []
        for assignment in reversed(assignments[max(before - _MOST_VALUES, 0) : before]):
            reaching.insert(0, assignment)
            if position <= assignment.holds_until:
                break
        else:
            inherited = [self._environment[name]] if name in self._environment else []
            if function:  # which runs later than it stands
                reaching += [
                    later for later in assignments[before:][:_MOST_VALUES] if later.function != function
                ]
        return inherited + [value for assignment in reaching for value in self._assigned(assignment, name)]

    def _argument(self, function: str, index: int) -> list[str]:
        if (function, index) not in self._known:
            self._known[function, index] = [OUTPUT]
            callers = [caller for caller in self.callers[function] if len(caller.words) > index]
            given = (value for each in callers for value in self.values(each.words[index], each.function))
            self._known[function, index] = _bounded(given)
        return self._known[function, index]

    def _assigned(self, assignment: Assignment, name: str) -> list[str]:
        if assignment.read:
            values = self._output(assignment.read.input) if assignment.read.input else [OUTPUT]
        elif assignment.each:
            lists = [value for word in assignment.words for value in self.values(word, assignment.function)]
            values = [item for items in lists for item in items.split(SPLIT)]
        elif assignment.words:
            word = assignment.words[0]
            values = self.values(word, assignment.function, split=word.type == "array")
        else:
            values = [""]
        return [value.replace(OUTPUT, f"${{{name}}}") for value in values]


def _bounded(values: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(value if len(value) < _LONGEST else OUTPUT for value in values))
    return distinct if len(distinct) <= _MOST_VALUES else [*distinct[:_MOST_VALUES], OUTPUT]


def _unescaped(text: str) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", text)


def _edited(value: str, operator: str, rest: str) -> str | None:
    """`${value/old/new}`, `${value#prefix}` or `${value%suffix}`, where the pattern is plain text."""
    if not operator or re.search(r"(?<!\\)[*?\[$]", rest):
        return None
    rest = rest.replace("\\", "")
    if operator[0] == "/":
        old, _, new = rest.partition("/")
        return value.replace(old, new, 1 if operator == "/" else -1)
    return value.removeprefix(rest) if operator[0] == "#" else value.removesuffix(rest)
