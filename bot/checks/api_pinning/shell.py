"""A shell script's commands and assignments, as tree-sitter parses them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_BLOCKS = {"compound_statement", "do_group", "if_statement", "elif_clause", "else_clause", "case_item"}
_BLOCKS |= {"subshell", "list", "command", "command_substitution"}
_DEEPEST = 20
_PIPE = re.compile(r"(?:[ \t]|\\\n|\d?>&?[ \t]*+[^\s|;)]++)*+\|(?!\|)")
_LINE_END = re.compile(rb"(?<!\\)\n")


@dataclass(eq=False)
class Command:
    words: list["Node"]
    function: str  # the one that it stands in, if any
    pipeline: int  # where its pipeline starts
    input: "Command | None" = None  # its neighbours in a pipeline
    output: "Command | None" = None

    @property
    def start(self) -> int:
        return self.words[0].start_byte

    @property
    def end(self) -> int:
        return self.words[-1].end_byte

    @property
    def name(self) -> str:
        return text_of(self.words[0])


@dataclass(frozen=True)
class Assignment:
    position: int
    holds_until: int  # the end of its block: up to there it has certainly happened
    words: list["Node"]
    function: str
    each: bool = False  # a loop's variable takes the words one by one
    read: Command | None = None  # the `read` that gives the value


@dataclass(frozen=True)
class Program:
    commands: dict[int, Command] = field(default_factory=dict)  # by where they start, in order
    assignments: dict[str, list[Assignment]] = field(default_factory=dict)
    documents: list["Node"] = field(default_factory=list)  # here-documents that a shell is given to run


def text_of(node: "Node | None") -> str:
    return (node.text or b"").decode() if node else ""


@cache
def _language() -> object:
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Language(tree_sitter_bash.language())


def _parser() -> "Parser":
    import tree_sitter

    return tree_sitter.Parser(_language())  # type: ignore[arg-type]


def parse(text: str) -> Program:
    source = text.encode("ascii", errors="replace")  # one byte for each character, so offsets agree
    program = Program()
    commands = []
    stack = [(_parser().parse(source + b"\n").root_node, len(source) + 1, "", 0)]
    while stack:
        node, block_end, function, depth = stack.pop()
        name = text_of(node.child_by_field_name("name") or node.child_by_field_name("variable"))
        values = node.children_by_field_name("value")
        if node.type == "function_definition":
            function = name
        elif node.type == "variable_assignment":
            assignment = Assignment(node.end_byte, block_end, values, function)
            program.assignments.setdefault(name.partition("[")[0], []).append(assignment)
        elif node.type == "for_statement" and values:
            assignment = Assignment(values[-1].end_byte, node.end_byte, values, function, each=True)
            program.assignments.setdefault(name, []).append(assignment)
        elif node.type == "command":
            commands += [Command(words, function, words[0].start_byte) for words in _lines(node, source)]
        elif node.type == "redirected_statement":
            program.documents.extend(_shell_input(node))
        depth += node.type == "command"
        block_end = node.end_byte if node.type in _BLOCKS else block_end
        if depth <= _DEEPEST:  # the commands around a deeper one are reported as unresolved
            stack.extend((child, block_end, function, depth) for child in reversed(node.named_children))
    program.commands.update((command.start, command) for command in sorted(commands, key=lambda c: c.start))
    _connect(program, text)
    return program


def _lines(command: "Node", source: bytes) -> Iterator[list["Node"]]:
    """A command's words. After some pipelines the grammar runs on into the next line: undo that."""
    name = command.child_by_field_name("name")
    words = name.children[:1] if name else []
    for word in command.children_by_field_name("argument"):
        if words and _LINE_END.search(source, words[-1].end_byte, word.start_byte):
            yield words
            words = []
        words.append(word)
    if words:
        yield words


def _shell_input(statement: "Node") -> Iterator["Node"]:
    body = statement.child_by_field_name("body")
    if body and body.type == "command" and re.search(r"\b(ba)?sh( +-\w+)*$", text_of(body)):
        for redirect in statement.children_by_field_name("redirect"):
            yield from (child for child in redirect.children if child.type == "heredoc_body")


def _connect(program: Program, text: str) -> None:
    lead_in = re.compile(r"(?:\s|\\\n|while\b|\w+=\S*+)*+")
    for command in program.commands.values():
        if (pipe := _PIPE.match(text, command.end)) and (gap := lead_in.match(text, pipe.end())):
            command.output = program.commands.get(gap.end())
            if command.output:
                command.output.input, command.output.pipeline = command, command.pipeline
        if command.name == "read":
            for word in command.words[1:]:
                assignment = Assignment(command.end, len(text), [], command.function, read=command)
                program.assignments.setdefault(text_of(word), []).append(assignment)
    for assignments in program.assignments.values():
        assignments.sort(key=lambda assignment: assignment.position)
