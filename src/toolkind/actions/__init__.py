"""Behaviours, one to a file, in no vendor's words. Each gives a typed outcome or raises a `Failure`."""
