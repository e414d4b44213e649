"""Making an agent, training it, and finding out how well it plays.

Making
    agentfile.py    importing an agent's file, and the files that belong to it
    agentcode.py    which class to train, and its settings
    build.py        a new agent on a new board
    isolation.py    keeping a copy of an agent apart from the original

Training
    training.py     one agent, an episode at a time
    session.py      a whole training, with its progress, its saves and Ctrl-C
    savetest.py     trying the first save on a new agent
    stepping.py     one move at a time, for the window
    observing.py    any network's loss and target network
    tablesize.py    any table's states and bytes

Playing
    player.py       a saved strategy's real games
    policies.py     its choices in many positions at once
    evaluation.py   its value, exact or sampled
    luck.py         taking the luck out of sampled games
    decisions.py    its moves against the best ones

Results
    summary.py      one setting across its seeds
    intervals.py    95% intervals
    bands.py        where correct agents lie
"""
