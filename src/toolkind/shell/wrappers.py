"""Programs that start other programs."""

import re
from collections.abc import Sequence
from functools import partial

from toolkind.shell.behaviour import Behaviour, Describe, Options, filled, possible_runner, touching, unknown
from toolkind.shell.words import ANYTHING, Word

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\[.*\])?(\+?)=(.*)", re.DOTALL)
SHELLS = ("bash", "sh", "dash", "zsh", "ksh")

_RUNNER_VALUED = "-p --python --with --project --directory --extra --group --package --env-file"
_HARMLESS_SETTING = re.compile(
    r"(NODE_ENV|LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|COLUMNS|LINES|CI|NO_COLOR|FORCE_COLOR|CLICOLOR(_FORCE)?|RUST_LOG|"
    r"RUST_BACKTRACE|PYTHONUNBUFFERED|PYTHONDONTWRITEBYTECODE|GIT_OPTIONAL_LOCKS)=[\w.,:/+=-]*|(GIT_)?PAGER=(cat)?"
)


def is_harmless_assignment(assignment: str) -> bool:
    """Whether a variable in a program's environment leaves it doing what its words say."""
    return bool(_HARMLESS_SETTING.fullmatch(assignment))


def with_assignments(words: Sequence[Word]) -> Behaviour:
    """Describe `NAME=value ... COMMAND`."""
    count = next((at for at, word in enumerate(words) if not ASSIGNMENT.match(word.text)), len(words))
    harmless = all(is_harmless_assignment(word.text) for word in words[:count])
    harmless |= [word.text for word in words[:2]] == ["IFS=", "read"]
    return Behaviour(harmless, runs=[words[count:]], transparent=True)


def _passing(arguments: Sequence[Word], valued: str = "", flags: str = "", skip: int = 0) -> Behaviour:
    """A wrapper that changes nothing of what its command does, if it has only these options."""
    options = Options(arguments, valued, stop_at_operand=True)
    own = arguments[: len(arguments) - len(options.operands) + skip]
    harmless = Options(own, valued).only(f"{valued} {flags}")
    return Behaviour(harmless, runs=[options.operands[skip:]], plain=not harmless, transparent=True)


def _running(arguments: Sequence[Word], valued: str = "", skip: int = 0, plain: bool = True) -> Behaviour:
    options = Options(arguments, valued, stop_at_operand=True)
    return Behaviour(runs=[options.operands[skip:]], plain=plain)


def _command(arguments: Sequence[Word]) -> Behaviour:
    return Behaviour(True) if Options(arguments, stop_at_operand=True).has("-v -V") else _passing(arguments, flags="-p")


def _env(arguments: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-u -C -S --unset --chdir --split-string", stop_at_operand=True)
    if split := options.values("-S --split-string"):
        return Behaviour(script=_joined(split + options.operands), plain=False)
    folder = next(iter(options.values("-C --chdir")), None)
    command = [word for word in options.operands if word.text != "-"]
    return Behaviour(options.only("-u --unset"), runs=[command], folder=folder, plain=False, transparent=True)


def xargs(arguments: Sequence[Word], piped_paths: Sequence[Word]) -> Behaviour:
    options = Options(arguments, "-I -n -P -L -d -s -E -a --max-args --max-procs --delimiter", stop_at_operand=True)
    command, found = options.operands or [Word("echo")], piped_paths or [ANYTHING]
    placeholders = options.texts("-I") or (("{}",) if options.has("-i --replace") else ())
    run = filled(command, placeholders[0], found) if placeholders else [*command, *found]
    harmless = options.only("-I -n -P -L -d -0 -r --null --no-run-if-empty --max-args")
    touches = touching(options.values("-a --arg-file"), "read")
    return Behaviour(harmless, touches, runs=[run], plain=False, transparent=not options.given)


def shell(arguments: Sequence[Word], input_text: Word | None) -> Behaviour:
    options = Options(arguments, "-o -O --rcfile --init-file", stop_at_operand=True)
    if options.has("-c"):
        harmless = options.only("-c -l -e -u -x -o --norc --noprofile --login") and len(options.operands) == 1
        return Behaviour(harmless and set(options.texts("-o")) <= {"pipefail"}, script=[*options.operands, ANYTHING][0])
    if options.has("--version --help") or (options.operands and not options.has("-s")):
        return unknown(arguments)
    return Behaviour(script=input_text or ANYTHING, plain=False)


def _joined(words: Sequence[Word]) -> Word:
    return Word(" ".join(word.shown for word in words))


def _evaluating(arguments: Sequence[Word], valued: str = "") -> Behaviour:
    return Behaviour(script=_joined(Options(arguments, valued, stop_at_operand=True).operands), plain=False)


def _with_script(arguments: Sequence[Word]) -> Behaviour:
    """Describe `flock FILE -c TEXT` and `su -c TEXT`."""
    scripts = Options(arguments[:4], "-c --command").values("-c --command")
    return Behaviour(script=scripts[0], plain=False) if scripts else _running(arguments, "-w -E", skip=1, plain=False)


def _trap(arguments: Sequence[Word]) -> Behaviour:
    return Behaviour(script=arguments[0] if len(arguments) > 1 else None, plain=False)


def _runner(arguments: Sequence[Word], verbs: Sequence[str], valued: str = _RUNNER_VALUED) -> Behaviour:
    """Describe `uv run COMMAND` and its like."""
    if not arguments or arguments[0].text not in verbs:
        return possible_runner(arguments)
    return _running(arguments[1:], valued)


WRAPPERS: dict[str, Describe] = {
    "timeout": partial(_passing, valued="-s -k --signal --kill-after", flags="--foreground --preserve-status", skip=1),
    "time": partial(_passing, valued="-f", flags="-p -v"),
    "nice": partial(_passing, valued="-n --adjustment"),
    "stdbuf": partial(_passing, valued="-i -o -e"),
    "nohup": _passing,
    "builtin": _passing,
    "exec": partial(_passing, valued="-a"),
    "command": _command,
    "env": _env,
    "sudo": partial(_running, valued="-u -g -h -p -C -D -R -T -U --user --group"),
    "doas": partial(_running, valued="-u -C"),
    "ionice": partial(_running, valued="-c -n"),
    "strace": partial(_running, valued="-e -o -p -s"),
    **dict.fromkeys(("chrt", "taskset"), partial(_running, skip=1)),
    **dict.fromkeys(("setsid", "coproc", "busybox", "unbuffer", "caffeinate"), partial(_running, plain=False)),
    **dict.fromkeys(("npx", "bunx", "uvx"), partial(_running, valued="-p --package --from --with")),
    **dict.fromkeys(("uv", "poetry", "pipenv", "pdm"), partial(_runner, verbs=["run"])),
    **dict.fromkeys(("bundle", "pnpm", "npm", "yarn"), partial(_runner, verbs=["exec", "dlx"])),
    **dict.fromkeys(("flock", "su"), _with_script),
    **dict.fromkeys(("cross-env", "xvfb-run"), _running),
    "conda": partial(_runner, verbs=["run"], valued="-n -p --name --prefix"),
    "eval": _evaluating,
    "watch": partial(_evaluating, valued="-n --interval"),
    "trap": _trap,
}
