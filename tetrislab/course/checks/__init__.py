"""Grading checks: pytest tests that run on any agentClass.py. See docs/grading.md."""
