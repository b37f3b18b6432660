"""The contract of a tool, and all that is done alike for every tool: schemas, repair, selection and results."""
