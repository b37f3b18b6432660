"""Where files and commands live: the seam, and its local and remote forms."""
