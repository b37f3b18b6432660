"""The tools that an API defines itself, on the same actions as the namespaces' tools."""
