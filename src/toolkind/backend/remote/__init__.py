"""The backend for another machine. All that it needs is a way to run a command there. Start at `backend.py`.

Theory of operation
-------------------
Nothing is installed on the far side. Every operation is a shell script: functions from the `.sh` files here, and then
lines that call them, with every value quoted (`scripts.py`). A `Transport` carries a script there and its output back.
`Pipes` keeps shells open behind a program such as ssh, and `Calls` uses a function that runs one line. A script starts
only once it has arrived whole, and a reply that does not come whole raises `BackendLost`.

What costs time is a round trip. The core asks many small questions, so it brackets each call in `batch`, with a hint
of the paths that the call names. The first question then takes along all that are likely to follow (`PathQuery`), and
a `CallCache` answers the rest. The cache lasts for that one call, and is emptied when a program runs or a file is
written. A wrong guess therefore costs a round trip, and never gives a stale answer.

No lock is held from a file's reading to its writing. Instead `commit.sh` locks the folders, checks that each file is
as it was read, and renames the new ones into place, all within one script. If a file has changed, it reports a
conflict and the call is prepared again. That script finishes even if the connection drops.

Commands (`process.py`), searches (`search.py`) and checkpoints (`tree.py`) each have a script of the same name.
"""

from toolkind.backend.remote.backend import RemoteBackend as RemoteBackend
