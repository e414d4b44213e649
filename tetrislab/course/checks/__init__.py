"""The checks. They compare what an agent does with the algorithm in the assignment.

The test_ files hold the checks, and weights.py says what each one is worth.
"""
