"""The inner tools spell actions as Codex's do. Translation then puts their calls into a script."""

from toolkind.namespaces.codex import spelling

SPELLINGS = spelling.SPELLINGS
