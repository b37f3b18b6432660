"""Searching and walking folders: the seam, ripgrep, and an engine that works in process."""
