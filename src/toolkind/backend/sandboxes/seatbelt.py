"""macOS's `sandbox-exec`. Paths go in as parameters, so that none is ever read as part of the profile."""

from toolkind.backend.local.child import Launch
from toolkind.backend.process import Sandbox, SandboxRules

_DEVICES = '(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))'
_NO_NETWORK = '(deny network-outbound (remote ip)) (allow network-outbound (remote ip "localhost:*"))'


class Seatbelt:
    sandbox = Sandbox("seatbelt", masks=True)

    def launch(self, confines: SandboxRules, cwd: str) -> Launch:
        # The last rule that matches decides.
        rules = [
            *(("allow file-write*", path) for path in confines.writable),
            *(("deny file-write*", path) for path in confines.read_only),
            *(("deny file-read-data file-write*", path.rstrip("/")) for path in confines.hidden),
        ]
        profile = [
            "(version 1) (allow default) (deny file-write*)",
            _DEVICES,
            "" if confines.network else _NO_NETWORK,
            *(f'({rule} (subpath (param "P{index}")))' for index, (rule, _) in enumerate(rules)),
        ]
        parameters = [f"-DP{index}={path}" for index, (_, path) in enumerate(rules)]
        return Launch(("/usr/bin/sandbox-exec", "-p", "\n".join(profile), *parameters, "--"))

    def close(self) -> None:
        """Nothing outlasts a start."""
