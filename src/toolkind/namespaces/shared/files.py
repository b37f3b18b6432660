"""What the namespaces' file tools say in the same words."""

IN_WORKSPACE = "Paths must lie inside the workspace."
OVERWRITING = (
    "Create a file and its folders, or replace the whole of one that you have read in full. "
    f"For a partial change, use {{edit}}. {IN_WORKSPACE}"
)
