"""What each mistake costs.

A failed check costs its share of every task that it counts toward. It blocks the checks that cannot
be judged without it. If those are worth more together, it costs their shares instead, so a further
failure cannot raise a mark. The checks run in this order.
A check that is not listed here is a hint, and costs nothing. CHECK_WEIGHTS in params.py
changes any of this for one course.
"""

from typing import NamedTuple

from params import CHECK_WEIGHTS

LEAST_FOR_PLAYING = 0.25  # the costs never leave less than this to an agent that plays
KEPT_WITHOUT_LEARNING = 0.25  # an agent that does not learn keeps this share of what is left


class Weight(NamedTuple):
    cost: float | str  # a share of the task, or PLAYS, or LEARNS
    tasks: tuple[str, ...]
    mistake: str  # in a few plain words


PLAYS, LEARNS = "plays", "learns"  # these cost all of a task, and most of what is left of it
SMALL, MEDIUM, SERIOUS, GRAVE = 0.1, 0.15, 0.25, 0.4
TABLE, EXPLORING, DQN = ("1a", "1b", "1c"), ("1b", "1c"), ("2a",)
TASKS_OF = {"table": TABLE, "dqn": DQN}

WEIGHTS = {
    "table_plays": Weight(PLAYS, TABLE, "The table agent does not play"),
    "table_valid_moves": Weight(SERIOUS, TABLE, "The table agent chooses invalid placements"),
    "table_all_placements": Weight(SERIOUS, TABLE, "The table agent cannot reach every placement"),
    "table_greedy": Weight(SERIOUS, TABLE, "The table agent does not repeat what paid"),
    "table_ties": Weight(MEDIUM, TABLE, "Ties are not broken at random"),
    "table_start": Weight(SMALL, TABLE, "A new Q is not 0"),
    "table_state": Weight(SERIOUS, TABLE, "The table's state is not the board and the tile"),
    "table_update": Weight(GRAVE, TABLE, "The table's update is wrong"),
    "table_alpha": Weight(SMALL, TABLE, "The table ignores alpha"),
    "table_discount": Weight(SMALL, TABLE, "The table has the wrong discount"),
    "table_last_move": Weight(SMALL, TABLE, "The table does not learn from a game's last move"),
    "table_epsilon": Weight(SERIOUS, EXPLORING, "The table agent explores at the wrong rate"),
    "table_exploration": Weight(MEDIUM, EXPLORING, "The table agent explores unevenly"),
    "table_explored_update": Weight(SERIOUS, EXPLORING, "The table learns random moves wrongly"),
    "table_trains": Weight(LEARNS, TABLE, "The table agent does not learn"),
    "table_trains_1b": Weight(LEARNS, ("1b",), "Task 1b does not train"),
    "table_trains_1c": Weight(LEARNS, ("1c",), "Task 1c does not train"),
    "dqn_plays": Weight(PLAYS, DQN, "The DQN does not play"),
    "dqn_valid_moves": Weight(SERIOUS, DQN, "The DQN chooses invalid placements"),
    "dqn_all_placements": Weight(SERIOUS, DQN, "The DQN cannot reach every placement"),
    "dqn_epsilon_schedule": Weight(MEDIUM, DQN, "The DQN's exploration falls wrongly"),
    "dqn_exploration": Weight(MEDIUM, DQN, "The DQN explores unevenly"),
    "dqn_state": Weight(SERIOUS, DQN, "The network cannot see the whole board and the tile"),
    "dqn_activations": Weight(SERIOUS, DQN, "An activation is missing or misplaced"),
    "dqn_greedy": Weight(GRAVE, DQN, "The greedy move is not the best output"),
    "dqn_steps": Weight(MEDIUM, DQN, "The DQN learns at the wrong times"),
    "dqn_optimizer": Weight(MEDIUM, DQN, "The optimizer is not one lasting Adam"),
    "dqn_alpha": Weight(SMALL, DQN, "The DQN ignores alpha"),
    "dqn_gradient": Weight(SERIOUS, DQN, "A step does not use its batch's gradient"),
    "dqn_acts_online": Weight(SERIOUS, DQN, "The target network chooses the moves"),
    "dqn_target_network": Weight(SERIOUS, DQN, "The target network is renewed wrongly"),
    "dqn_output": Weight(GRAVE, DQN, "The wrong output is trained"),
    "dqn_batches": Weight(SERIOUS, DQN, "Batches are not drawn uniformly from the buffer"),
    "dqn_target": Weight(GRAVE, DQN, "The DQN's target is wrong"),
    "dqn_discount": Weight(SMALL, DQN, "The DQN has the wrong discount"),
    "dqn_end_of_game": Weight(SERIOUS, DQN, "The DQN's target is wrong when a game ends"),
    "dqn_loss": Weight(SMALL, DQN, "The loss is not the squared error"),
    "dqn_trains": Weight(LEARNS, DQN, "The DQN does not learn"),
    "dqn_trains_2a": Weight(LEARNS, DQN, "Task 2a does not train"),
}
FULL_LENGTH = ("table_trains_1b", "table_trains_1c", "dqn_trains_2a")  # these run only on request


def weight_of(check: str) -> Weight:
    """A hint, or a check that is waived, costs 0 and counts toward no task."""
    usual = WEIGHTS.get(check, Weight(0, TASKS_OF.get(check.partition("_")[0], ()), ""))
    cost = CHECK_WEIGHTS.get(check, usual.cost)
    return Weight(cost, usual.tasks if cost else (), usual.mistake)
