"""The wording and parameter types that several namespaces share, with a file for each subject."""
