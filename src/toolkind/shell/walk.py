"""Following a line through its lists, pipes, loops, redirections and substitutions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby

from tree_sitter import Node

from toolkind.shell.analysis import UNKNOWN, Access, Analysis, Program
from toolkind.shell.behaviour import HERE, found_names, touching
from toolkind.shell.findings import NESTED, Findings, Position
from toolkind.shell.programs import is_shell_only, run
from toolkind.shell.syntax import INPUT, ShellTree, fragments, parse, substitutions
from toolkind.shell.words import ANYTHING, Touch, Unclear, Word, expand, value_of
from toolkind.shell.wrappers import ASSIGNMENT, is_harmless_assignment

_MAX_LOOP_VALUES = 32
_MAX_UNROLLED_BYTES = 50_000
"""Loops within loops multiply. Past this, a body is followed once, for a value that is not known."""
_SIMPLE = {"command", "declaration_command", "unset_command", "variable_assignment", "variable_assignments"}
_BRANCHES = {"if_statement", "elif_clause", "else_clause", "while_statement", "do_group"}
_HARMLESS_EXPANSION = re.compile(
    r"\$\{#?\w+(?:\[(?:\d+|[@*])\])?(?:(?::?[-+]|##?|%%?|//?)[\w./*: -]*)?\}|\$\(\([\d\s+*/%()<>-]*\)\)"
)
_QUOTED_DOCUMENT = re.compile(rf"\$\(\s*cat\s*<{INPUT}{INPUT}(\d+)\s*\)")
_TEMPORARY = re.compile(r"\$\(mktemp( -d)?( (-t |/tmp/)[\w.-]+)?\)")
_QUOTED_OUTPUT = re.compile(r'"\$\([\w ./=-]+\)"')
_LOOKING_TEST = re.compile(
    r"""\[\[?(?:\s+(?:!|-[a-uw-zL]|==?|!=|&&|\|\||"[\w$./{} *-]*"|'[^']*'|[\w$./*][\w$./*-]*))+\s+\]\]?"""
)


def analyse_line(line: str, missing: frozenset[str]) -> Analysis:
    found = Findings(missing)
    programs = _run_script(line, Position(), found)
    return Analysis(
        programs=tuple(programs),
        uses=tuple(dict.fromkeys(found.uses)),
        understood=found.understood,
        read_only=found.understood and _are_harmless(programs) and not any(use.writes for use in found.uses),
        shown_files=tuple(dict.fromkeys(found.shown)) if found.understood else (),
        last_program=found.last if found.understood else (),
        git_losses=tuple(dict.fromkeys(found.git_losses)),
        final_folders=found.final_folders(),
    )


def _are_harmless(programs: Sequence[Program]) -> bool:
    return all(program.harmless and _are_harmless(program.inner) for program in programs)


def _run_script(text: str, position: Position, found: Findings) -> list[Program]:
    programs: list[Program] = []
    with suppress(Unclear, RecursionError):
        script = parse(text)
        _SyntaxWalk(script, found, programs).sequence(script.root.children, position._replace(input_text=None))
        if script.sound:
            return programs
    found.understood = False
    with suppress(Unclear, RecursionError):
        for words in fragments(text):
            programs.append(run([Word(word) for word in words], "", NESTED, found, lambda *_: []))
    return programs


class _SyntaxWalk:
    def __init__(self, script: ShellTree, found: Findings, programs: list[Program]) -> None:
        self._script = script
        self._found = found
        self._programs = programs

    @contextmanager
    def _subshell(self) -> Iterator[None]:
        folders = self._found.folders
        yield
        self._found.move(*folders)

    def sequence(self, nodes: Sequence[Node], position: Position) -> None:
        for node, following in zip(nodes, [*nodes[1:], None], strict=False):
            if following and following.type == "&":
                with self._subshell():
                    self._statement(node, position._replace(printed=False))
                self._found.last = ()
            elif node.is_named:
                self._statement(node, position)

    def _statement(self, node: Node, position: Position, redirects: Sequence[Node] = ()) -> None:
        """The grammar hangs a redirection on a whole list or pipeline, though it belongs to the last command."""
        kind = node.type
        if kind == "command" and self._is_timed_subshell(node.children):
            self._statement(node.children[-1], position, redirects)
        elif kind in _SIMPLE:
            self._simple([node] if kind == "variable_assignment" else node.children, redirects, position)
        elif kind == "redirected_statement" and (body := node.child_by_field_name("body")):
            self._statement(body, position, [*node.children[1:], *redirects])
        elif kind in ("redirected_statement", "file_redirect"):
            self._simple([node] if kind == "file_redirect" else node.children, redirects, position)
        elif kind == "list":
            self._list(node, position, redirects)
        elif kind == "pipeline":
            self._pipeline(node, position, redirects)
        elif kind == "negated_command":
            self._statement(node.children[-1], position, redirects)
            self._found.last = ()
        elif kind != "comment":
            stray, position = self._redirect(redirects, position)
            if stray:
                raise Unclear
            self._compound(node, position._replace(plain=False))
            self._found.behaviour = self._found.behaviour._replace(lists=(), selects=False)

    def _is_timed_subshell(self, nodes: Sequence[Node]) -> bool:
        return len(nodes) == 2 and nodes[1].type == "subshell" and self._script.text_of(nodes[0]) == "time"

    def _list(self, node: Node, position: Position, redirects: Sequence[Node]) -> None:
        steps: list[tuple[str, Node]] = []
        while node.type == "list":
            left, operator, right = [child for child in node.children if child.type != "comment"][:3]
            steps.append((operator.type, right))
            node = left
        self._statement(node, position)
        possible = self._found.folders
        for operator_type, step in reversed(steps):
            if operator_type == "||":
                self._found.move(*possible)
                position = position._replace(printed=False)
            self._statement(step, position, redirects if step is steps[0][1] else ())
            possible = (*self._found.folders, *possible)
        self._found.move(*possible)

    def _pipeline(self, node: Node, position: Position, redirects: Sequence[Node]) -> None:
        found = self._found
        stages = [child for child in node.named_children if child.type != "comment"]
        already_shown = len(found.shown)
        for stage in stages:
            shown = len(found.shown)
            with self._subshell():
                self._statement(stage, position, redirects if stage is stages[-1] else ())
            behaviour = found.behaviour
            if not behaviour.shows or behaviour.touches:  # It does not pass on what the earlier stages printed.
                del found.shown[already_shown:shown]
            echoed = Word(" ".join(found.last[1:])) if found.last[:1] == ("echo",) else None
            if behaviour.selects and not behaviour.touches:
                found.behaviour = behaviour._replace(lists=position.piped_paths)
            position = position._replace(input_text=echoed, piped_paths=found.behaviour.lists, piped=True)

    def _compound(self, node: Node, position: Position) -> None:
        found, text = self._found, self._script.text_of(node)
        if node.type == "subshell":
            with self._subshell():
                self.sequence(node.children, position)
            return
        if node.type == "compound_statement" and text.startswith("{"):
            self.sequence(node.children, position)
            return
        before, position = found.folders, position._replace(printed=False)
        if node.type == "for_statement" and text.startswith("for"):
            self._loop(node, position)
        elif node.type in _BRANCHES:
            self.sequence(node.children, position)
        else:
            harmless = node.type == "test_command" and bool(_LOOKING_TEST.fullmatch(_QUOTED_OUTPUT.sub("x", text)))
            self._programs.append(Program(tuple(text.split()), text, harmless, False))
            self._search(node, position)
        found.move(*found.folders, *before)
        found.last = ("test",) if node.type == "test_command" else ()

    def _loop(self, node: Node, position: Position) -> None:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        if variable is None or body is None:
            raise Unclear
        name = self._script.text_of(variable)
        groups = self._script.join(node.children_by_field_name("value"))
        values = [word for group in groups for word in expand(self._spelling(group), self._found.variables)]
        if not is_shell_only(name):
            self._programs.append(Program(("for", name), f"for {name}", False, False))
        self._found.unrolled_bytes += min(len(values), _MAX_LOOP_VALUES) * (body.end_byte - body.start_byte)
        is_small = 0 < len(values) <= _MAX_LOOP_VALUES and self._found.unrolled_bytes <= _MAX_UNROLLED_BYTES
        if not is_small:
            values = [ANYTHING]
        for value in values:
            self._found.variables[name] = value
            self.sequence(body.children, position)
        self._found.variables[name] = ANYTHING

    def _search(self, node: Node, position: Position) -> None:
        """Find the commands in syntax that we do not follow further, such as `case` or a function."""
        for child in node.named_children:
            if child.type in _SIMPLE or child.type in ("redirected_statement", "list", "pipeline"):
                self._statement(child, position)
            elif child.child_count:
                self._search(child, position)
            elif child.type != "raw_string" and re.search(r"`|\$\(", self._script.text_of(child)):
                raise Unclear

    def _simple(self, nodes: Sequence[Node], redirects: Sequence[Node], position: Position) -> None:
        groups, position = self._redirect([*nodes, *redirects], position)
        found = self._found
        spellings = [self._spelling(group) for group in groups]
        text = " ".join(self._script.text(group[0].start_byte, group[-1].end_byte) for group in groups)
        count = next((at for at, spelling in enumerate(spellings) if not ASSIGNMENT.match(spelling)), len(spellings))
        if count == len(spellings) or spellings[0] in ("export", "local", "declare", "readonly", "typeset"):
            self._assignments(spellings, text)
            return
        words = [value_of(spelling, found.variables) for spelling in spellings[:count]]
        words += [word for spelling in spellings[count:] for word in expand(spelling, found.variables)]
        if words:
            self._programs.append(run(words, text, position, found, _run_script))
        if not position.printed:
            found.behaviour = found.behaviour._replace(shows=False)

    def _assignments(self, spellings: Sequence[str], text: str) -> None:
        harmless = True
        for spelling in spellings:
            if assignment := ASSIGNMENT.match(spelling):
                name, subscript, plus, source = assignment.groups()
                simple = not (subscript or plus or source.startswith("("))
                value = value_of(source, self._found.variables) if simple else ANYTHING
                self._found.assign(name, value)
                shell_only = is_shell_only(name) and spellings[0] != "export"
                harmless &= simple and (shell_only or is_harmless_assignment(f"{name}={value.text}"))
            else:
                harmless &= spelling == "export"
        self._programs.append(Program(tuple(spellings), text, harmless, UNKNOWN not in "".join(spellings)))
        self._found.last = ()

    def _redirect(self, nodes: Sequence[Node], position: Position) -> tuple[list[list[Node]], Position]:
        """Note the redirections among a command's nodes, and give the words that remain."""
        tokens = [token for node in nodes for token in (node.children if node.type == "file_redirect" else [node])]
        groups: list[list[Node]] = []
        operator = descriptor = ""
        for group in self._words_and_operators(tokens):
            text = self._script.text_of(group[0])
            if group[0].type == "file_descriptor":
                descriptor = text
            elif _is_operator(group[0]):
                operator = "" if text.endswith("-") else text
            elif operator:
                position = self._redirection(descriptor, operator, self._spelling(group), position)
                operator = descriptor = ""
            else:
                groups.append(group)
        return groups, position

    def _words_and_operators(self, tokens: Sequence[Node]) -> Iterator[list[Node]]:
        """Yield the nodes of each word. An operator ends a word even without a blank, and comes by itself."""
        for group in self._script.join([token for token in tokens if token.type != "comment"]):
            for are_operators, adjacent in groupby(group, _is_operator):
                nodes = list(adjacent)
                yield from ([node] for node in nodes) if are_operators else [nodes]

    def _redirection(self, descriptor: str, operator: str, spelling: str, position: Position) -> Position:
        variables = self._found.variables
        if spelling.startswith(INPUT * 2):
            return position._replace(input_text=self._document(spelling), piped=True)
        if spelling.startswith(INPUT):
            return position._replace(input_text=value_of(spelling[1:], variables), piped=True)
        if operator.endswith("&") and re.fullmatch(r"\d+-?|-", spelling):
            return position
        access: Access = "write" if ">>" in operator else "replace"
        for word in expand(spelling, variables):
            self._found.touch(Touch(word, "read" if operator.startswith("<") else access, redirected=True))
        if operator.startswith("<") or descriptor == "2":
            return position
        return position._replace(printed=False)

    def _document(self, spelling: str) -> Word:
        if not spelling[2:].isdecimal() or int(spelling[2:]) >= len(self._script.documents):
            raise Unclear
        text, expands = self._script.documents[int(spelling[2:])]
        if expands and re.search(r"`|\$[(\[]|\$\{(?!\w+\})", re.sub(r"\\[\\$`]|\\\n", "", text)):
            self._programs.append(Program(("<<",), "a here-document with substitutions", False, False))
            self._programs += _run_script(': "{}"'.format(text.replace('"', "")), NESTED, self._found)
        return Word(text)

    def _spelling(self, group: Sequence[Node]) -> str:
        """Give a word's text, with each substitution followed and then replaced by what is known of its value."""
        offset, parts = group[0].start_byte, []
        for node in substitutions(group):
            # Within quotes, the grammar counts the blanks before a substitution as part of it.
            text = self._script.text_of(node)
            blanks = text[: len(text) - len(text.lstrip())]
            parts += [self._script.text(offset, node.start_byte), blanks, self._substitute(node, text.lstrip())]
            offset = node.end_byte
        return "".join(parts) + self._script.text(offset, group[-1].end_byte)

    def _substitute(self, node: Node, text: str) -> str:
        if re.fullmatch(r"\$\{\w+\}", text):
            return text
        if text in ("$(pwd)", "`pwd`"):
            return "${PWD}"
        if quoted := _QUOTED_DOCUMENT.fullmatch(text):  # This is the usual way to give a commit message.
            return self._stand_in(self._document(INPUT * 2 + quoted[1]))
        if text == "${TMPDIR:-/tmp}" and "TMPDIR" not in self._found.variables:
            return "/tmp"
        if _TEMPORARY.fullmatch(text):
            self._programs.append(Program(("mktemp",), "mktemp", False, False))
            return "/tmp/tmp.XXXXXXXXXX"
        with self._subshell():
            if text.startswith("`") and "\\" in text:
                self._programs += _run_script(re.sub(r"\\([\\`$])", r"\1", text[1:-1]), NESTED, self._found)
            elif node.type.endswith("substitution"):
                self.sequence(node.children, NESTED)
            elif not _HARMLESS_EXPANSION.fullmatch(text):
                self._programs.append(Program((text,), text, False, False))
                self._search(node, NESTED)
        if node.type == "process_substitution":
            return "/dev/fd/63"
        if [child.type for child in node.named_children] in (["command"], ["pipeline"]):
            if self._found.last[:2] == ("git", "merge-base"):
                return "0" * 40  # The value is some commit, and so cannot be an option.
            if lists := self._found.behaviour.lists:
                source = lists[0].found_by if len(lists) == 1 else None
                searched = [source] if source else touching(HERE, "read", "all")
                return self._stand_in(found_names(searched)[0])
        return UNKNOWN

    def _stand_in(self, value: Word) -> str:
        """A reference to a new variable with this value, under a name that no script can have."""
        name = f"0value{len(self._found.variables)}"
        self._found.variables[name] = value
        return f"${{{name}}}"


def _is_operator(token: Node) -> bool:
    """Whether a token is a redirection's operator, or the descriptor before one."""
    return token.type == "file_descriptor" or (not token.is_named and ("<" in token.type or ">" in token.type))
