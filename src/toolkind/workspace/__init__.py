"""A session's view of the files: confinement, drafts of changes, the journal, and what the model has seen."""
