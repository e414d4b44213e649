"""Grading checks, the handout and the lectures' examples."""
