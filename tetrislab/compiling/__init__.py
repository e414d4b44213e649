"""Compiles an agent's own methods, and its board's, with Numba.

program.py      finds the code and the attributes that a turn uses
rewriting.py    puts that code in a form that Numba accepts
twins.py        lets compiled code treat those attributes as an object's
listings.py     the same for nested lists, such as the board's tiles
like_numpy.py   NumPy functions that Numba lacks, or rounds in another way
printing.py     `print`, with its text put together by Python
calling.py      compiles the result, and calls it
loop.py         trains with it, and compares it with plain Python
asking.py       asks it about many positions, for an exact value
"""
