"""What stands in for an output that was saved to a file."""

from toolkind.namespaces.shared.shell import size


def persisted_output(total_bytes: int, path: str, extent: str, preview: str) -> str:
    """The notice with a preview. `extent` says which part of the output that preview is."""
    return (
        f"<persisted-output>\nOutput too large ({size(total_bytes)}). Full output saved to: {path}\n\n"
        f"Preview ({extent}):\n{preview}\n</persisted-output>"
    )
