"""Playing Tetris using reinforcement learning. `python tetris.py --help` lists all that it does."""

import sys
from typing import Any

from params import *  # noqa: F403
from tetrislab import cli
from tetrislab.notebook import in_notebook

# The command line overrides these three, as in: python tetris.py param_set=1c
human_player = 0  # 1: play it yourself
param_set = PARAM_TASK1a  # noqa: F405  (the tasks are in params.py)
strategy_file = ""  # a saved run: watch it play


def game_loop(gameboard: Any, window: Any) -> None:
    """A person plays; or the agent positions each tile and the person drops it."""
    pygame = window.keyboard  # pygame, less the keys that the window uses itself
    if not window.human:
        gameboard.agent.fn_select_action()
    window.draw()
    while window.wait():
        if window.human:
            gameboard.agent.fn_turn(pygame)
        else:
            for event in pygame.event.get():
                if event.key == pygame.K_ESCAPE:
                    gameboard.fn_restart()
                elif event.key in (pygame.K_SPACE, pygame.K_DOWN) and not gameboard.gameover:
                    gameboard.fn_drop()
                else:
                    continue
                if not gameboard.gameover:
                    gameboard.agent.fn_select_action()
        window.draw()


def main() -> int:
    settings = {
        "human_player": human_player,
        "param_set": param_set,
        "strategy_file": strategy_file,
    }
    return cli.main(sys.argv[1:], settings, game_loop)


if __name__ == "__main__":
    status = main()
    if not in_notebook():
        sys.exit(status)
