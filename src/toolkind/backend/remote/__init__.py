"""The backend for another machine. All that it needs is a way to run a command there."""

from toolkind.backend.remote.backend import RemoteBackend as RemoteBackend
