"""A sibling module that shares its name with one of the course's."""

HIDDEN = 64
ORIENTATIONS = 4
