"""The checks, and one submission's grade. Students get this folder."""
