"""The checks. They compare what an agent does with the algorithm in the assignment.

test_table.py and test_dqn.py hold the checks, and weights.py says what each one is worth.
"""
