"""Saves and loads any agent, with no code from its author and no pickle.

packing.py      Python values as arrays, and back
attributes.py   which values make up an agent, and putting them back in place
greedy.py       asking an agent about positions, and ending its exploration
strategy.py     loading a strategy, and the proof that it plays as it did
format1.py      files of format 1
"""
