"""Files on disk. Any agent is saved, with no code from its author.

disk.py         naming files, and writing them safely
ownership.py    never replacing a file that a person has made or edited
runfile.py      a run as an HDF5 file
packing.py      Python values as arrays, and back
variables.py    the variables and classes that an agent's code names
attributes.py   saving each value that an agent holds, and putting it back into a new agent
snapshot.py     which values make up a training
positions.py    asking an agent about a position
strategy.py     loading a strategy, and the proof that it plays as it did
format1.py      files of format 1
"""
