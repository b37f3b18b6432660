"""The process that starts a runner's confined programs on Linux. Start at `server.py`.

It runs in an interpreter of its own and must start quickly, so it imports no toolkind and little else. `mounts.py` and
`landlock.py` each apply the same rules, which are the fields of `SandboxRules`.
"""
