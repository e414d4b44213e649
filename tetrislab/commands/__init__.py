"""Each command is the function in the file of its name: `tetrislab.train` is `train.train`.

The command line calls the same functions. Each checks its input before it imports anything slow.
"""
