"""Wording that several namespaces share, a file for each subject."""
