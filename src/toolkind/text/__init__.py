"""Pure text work: bytes and lines, matching, splicing, anchors and truncation."""
