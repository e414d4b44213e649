"""All that reads or writes a run's file. Any agent is saved, with no code from its author.

disk.py         naming files, and writing them safely
runfile.py      a run as an HDF5 file
packing.py      Python values as arrays, and back
variables.py    the variables and classes that an agent's code names
attributes.py   putting saved values back into a new agent
snapshot.py     which values make up a training
positions.py    asking an agent about a position
strategy.py     loading a strategy, and the proof that it plays as it did
format1.py      files of format 1
"""
