"""Which of git's commands only look, and which destroy work."""

import re
import shlex
from collections.abc import Sequence

from toolkind.shell.analysis import GitLoss, Reach
from toolkind.shell.behaviour import HERE, Behaviour, Options, found_names, touching
from toolkind.shell.words import ANYTHING, Touch, Word

_OWN_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_HARMLESS_CONFIG = re.compile(r"(color\.\w+|core\.quotepath)=\w+|core\.pager=(cat)?", re.IGNORECASE)
_RUNNING_CONFIG = re.compile(r"(core\.(hookspath|fsmonitor|sshcommand)|(alias|filter|include)\..+)", re.IGNORECASE)
"""Keys that make a later git command run a program."""
_VALUED = (
    "-n -m -e -f -S -G -L -A -B -C --author --grep --since --until --format --pretty --sort --message --contains "
    "--merged --no-merged --points-at --file --source"
)
_SHOWING = {
    *("diff", "show", "log", "whatchanged", "blame", "annotate", "cat-file", "diff-tree", "diff-index", "diff-files"),
}
_LOOKING = {
    *("status", "describe", "shortlog", "ls-files", "ls-tree", "rev-parse", "rev-list", "merge-base", "name-rev"),
    *("show-ref", "for-each-ref", "check-ignore", "check-attr", "count-objects", "version", "cherry", "range-diff"),
    "show-branch",
}
_WRITES_OR_RUNS = "--output --ext-diff --textconv --filters --open-files-in-pager --exec$ --help"
_LISTING = (
    "-a -r -v -l -n -i --all --remotes --verbose --list --show-current --contains --no-contains --merged --no-merged "
    "--points-at --sort --format --color --no-color --column --no-column"
)
_CONFIG_QUERIES = "-l --list --get --get-all --get-regexp"
_EVERY_FILE = (":/",)
_SAME_FLAGS = {
    "add": ("-A", "--all"),
    "branch": ("-D", "--delete --force", "-d -f", "-d --force"),
    "commit": ("-n", "--no-verify"),
    "push": ("-d", "--delete"),
}
_LOOKING_VERBS = {
    "stash": ("list", "show"),
    "worktree": ("list",),
    "submodule": ("status",),
    "remote": ("", "get-url"),
    "reflog": ("", "show"),
}


def spellings(arguments: Sequence[str]) -> list[list[str]]:
    """Drop git's own options, and respell the flags: `-C dir commit -n` is also `commit --no-verify`."""
    words = Options([Word(text) for text in arguments], _OWN_VALUED, stop_at_operand=True).operands
    if not words:
        return []
    verb, *rest = (word.text for word in words)
    options = Options(words[1:], "-m -F -C -c -o")
    forms = [flags.split() for flags in _SAME_FLAGS.get(verb, ())]
    given = next((flags for flags in forms if all(map(options.has, flags))), None)
    others = [[verb, *flags, *(text for text in rest if text not in given)] for flags in forms] if given else []
    if verb == "push" and any(operand.text.startswith("+") for operand in options.operands):
        others.append([verb, "--force", *(text.removeprefix("+") for text in rest)])
    return [*others, [verb, *rest]]


def git(arguments: Sequence[Word]) -> Behaviour:
    own = Options(arguments, _OWN_VALUED, stop_at_operand=True)
    if not own.operands:
        return Behaviour(own.only("--version -v"))
    folder = None
    for step in own.values("-C"):
        folder = step.inside(folder.text) if folder else step
    verb, rest = own.operands[0].text, own.operands[1:]
    options = Options(rest, _VALUED if verb in _SHOWING or verb in ("grep", "branch", "tag") else "-e")
    harmless = (
        own.only("-C -c -P --no-pager --no-optional-locks --literal-pathspecs")
        and all(_HARMLESS_CONFIG.fullmatch(setting) for setting in own.texts("-c"))
        and Options(rest).lacks(_WRITES_OR_RUNS)
        and _only_looks(verb, options)
    )
    touches = _touches(verb, options) + touching(Options(rest, "--output").values("--output"), "write")
    touches += _checked_out(rest) if verb == "checkout" else []
    listed = _listed(verb, options)
    if listed and folder:  # The names start from another folder than the one that they will be used in.
        listed = touching(HERE, "read", "all")
    script = None
    if verb == "submodule" and rest[:1] == [Word("foreach")]:
        script = Word(" ".join(word.shown for word in Options(rest[1:], stop_at_operand=True).operands))
        folder = ANYTHING  # The script runs in each submodule.
    elif verb == "bisect" and rest[:1] == [Word("run")]:
        script = Word(shlex.join(word.shown for word in rest[1:]))
    elif verb == "rebase":
        script = next(iter(Options(rest, "-x --exec").values("-x --exec")), None)
    loss = _loss(verb, rest)
    if loss and own.has("--git-dir --work-tree"):
        loss = loss._replace(always="work in another repository")
    return Behaviour(harmless, touches, git_loss=loss, script=script, folder=folder, lists=found_names(listed))


def _only_looks(verb: str, options: Options) -> bool:
    first = options.operands[0].text if options.operands else ""
    if verb in ("branch", "tag"):
        return options.only(_LISTING) and (not first or options.has("-l --list"))
    if verb == "config":
        names_one_key = len(options.operands) == 1 and "." in first
        queries = names_one_key or first in ("get", "list") or options.has(_CONFIG_QUERIES)
        return queries and options.only(f"{_CONFIG_QUERIES} --local --global --show-origin")
    if verb == "grep":
        return options.lacks("-O")
    if verb == "symbolic-ref":
        return len(options.operands) == 1 and options.only("-q --quiet --short")
    return verb in _SHOWING or verb in _LOOKING or first in _LOOKING_VERBS.get(verb, ())


def _listed(verb: str, options: Options) -> list[Touch]:
    """The files whose names it may print, one to a line."""
    if verb == "ls-files" and options.only("-z -c -m -o --others --exclude-standard"):
        is_all = options.has("-o --others") and not options.has("--exclude-standard")
        return _pathspecs(options.operands, "all" if is_all else "unignored")
    if verb == "grep" and options.has("-l --files-with-matches --name-only"):
        return _grepped(options)
    if verb == "diff" and options.has("--name-only") and options.only("-z --name-only --cached --staged --diff-filter"):
        return touching(HERE, "read", "unignored")
    return []


def _grepped(options: Options) -> list[Touch]:
    _, paths = options.program_and_files("-e", "-f")
    return _pathspecs(paths, "all" if options.has("--no-index --no-exclude-standard") else "unignored")


def _pathspecs(paths: Sequence[Word], reach: Reach) -> list[Touch]:
    """Git's wildcards cross folders, so any but a plain `*.py` may mean every file."""

    def touch(path: Word) -> Touch:
        if re.fullmatch(r"\*(\.\w+)+", path.text):
            return Touch(HERE[0], "read", reach, (path.text,))
        return Touch(HERE[0] if not path.glob and re.search(r"^:|[*?]", path.text) else path, "read", reach)

    return [touch(path) for path in paths or HERE]


def _touches(verb: str, options: Options) -> list[Touch]:
    paths = options.operands
    if verb == "grep":
        return _grepped(options) + touching(options.values("-f"), "read")
    if verb in _SHOWING:
        paths = [*paths, *options.values("-L")]
        paths = [Word(word.text.rpartition(":")[2]) if ":" in word.text else word for word in paths]  # `HEAD:file`
        return touching(paths + options.values("--contents"), "read", "all" if options.has("--no-index") else "itself")
    if verb == "ls-files":
        return touching(paths, "list")
    if verb == "add":
        return touching([path for path in paths if path.known], "mention")
    if verb in ("rm", "mv", "restore") and not options.has("--cached --staged"):
        is_forced = verb == "rm" and options.has("-f --force")  # It also takes what was never committed.
        return touching(paths, "remove" if is_forced else "write", "itself" if verb == "restore" else "all")
    if verb == "config" and len(paths) > 1 and _RUNNING_CONFIG.fullmatch(paths[0].text):
        return [Touch(Word(".git/config"), "write")]
    return []


def _checked_out(arguments: Sequence[Word]) -> list[Touch]:
    """The files of `git checkout`. A lone operand may be a branch."""
    if Word("--") in arguments:
        return touching(arguments[arguments.index(Word("--")) + 1 :], "write")
    options = Options(arguments, "-b -B --orphan")
    if options.has("--ours --theirs"):
        return touching(options.operands, "write")
    if len(options.operands) == 1 and not options.has("-b -B -t --orphan --track --detach"):
        return touching(options.operands, "checkout")
    return touching(options.operands[1:], "write")


def _loss(verb: str, arguments: Sequence[Word]) -> GitLoss | None:
    options = Options(arguments, "-e -b -B -C -o -s --exclude --source --force-create")
    operands = tuple(word.text for word in options.operands)
    changes = GitLoss(f"git {verb}", statuses=("tracked",), paths=_EVERY_FILE, staged=True)
    remade = options.texts("-B -C --force-create")
    match verb:
        case "reset" if options.has("--hard"):
            moved = ("HEAD",) if operands else ()
            return changes._replace(command="git reset --hard", branches=moved, kept=operands[:1])
        case "checkout" | "switch" if options.has("-f --force$ --discard-changes"):
            return changes._replace(branches=remade, kept=operands or ("HEAD",))
        case "checkout" | "switch" if remade:
            return GitLoss(f"git {verb}", branches=remade, kept=operands or ("HEAD",))
        case "checkout" if not options.has("--ours --theirs"):  # Taking a side drops only git's own marks.
            touches = _checked_out(arguments)
            paths = tuple(touch.word.text for touch in touches)
            may_be_branch = any(touch.access == "checkout" for touch in touches)
            loss = changes._replace(paths=paths, staged=paths != operands, may_be_branch=may_be_branch)
            return loss if paths else None
        case "restore" if options.has("-W --worktree") or not options.has("-S --staged"):
            return changes._replace(paths=operands or _EVERY_FILE, staged=options.has("-S --staged -s --source"))
        case "clean" if options.has("-f --force") and not options.has("-n --dry-run"):
            statuses = () if options.has("-X") else ("untracked",)
            ignored = ("ignored",) if options.has("-x -X") else ()
            return GitLoss("git clean", statuses=statuses + ignored, paths=operands or (".",))
        case "branch" if options.has("-D") or (options.has("-d --delete") and options.has("-f --force")):
            return GitLoss("git branch -D", branches=operands) if operands else None
        case "branch" if options.has("-M") and len(operands) == 2:
            return GitLoss("git branch -M", branches=operands[1:], kept=operands[:1])
        case "branch" if options.has("-f --force") and operands:
            return GitLoss("git branch -f", branches=operands[:1], kept=operands[1:] or ("HEAD",))
        case "update-ref" if operands:
            return GitLoss("git update-ref", branches=operands[:1], kept=() if options.has("-d") else operands[1:2])
        case "push" if not options.has("-n --dry-run") and (
            options.has("-f -d --force --force-with-lease --mirror --delete --prune")
            or any(operand.startswith(("+", ":")) for operand in operands)
        ):
            return GitLoss("a forced git push", always="a remote branch's history")
        case "worktree" if operands[:1] == ("remove",) and options.has("-f --force"):
            return GitLoss("git worktree remove --force", always="the changes in another work tree")
        case "stash" if operands[:1] in (("drop",), ("clear",)):
            return GitLoss(f"git stash {operands[0]}", always="stashed work")
    return None
