"""Gymnasium environments on the same rules: "tetrislab:Tetris4x4-v0" and "tetrislab:Tetris8x8-v0".

Actions        0, 1, 2, ... number the valid placements of the tile in hand, by orientation and then
               from the left. `info["action_mask"]` and `action_masks()` mark them. An action past
               the last valid one wraps round: it plays `action % number of valid placements`.
Observations   float32: the board, floor first, as +1 and -1; the tile as a +1/-1 one-hot; and the
               share of the tiles that is left, the one in hand included.
Rewards        10^(N-1) for N cleared rows, -100 for a loss.
Episode end    A loss and the tile limit both terminate. Only `max_episode_steps` truncates.
Info           `action_mask`, and `rows_cleared` by this step.
"""

import time
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from params import preset_named
from tetrislab.envs.steps import OVER, ROWS, SCORE, TILE, TURN, step_all
from tetrislab.errors import unknown
from tetrislab.game.batch import cells_of
from tetrislab.game.rules import make_game
from tetrislab.game.tiles import GameSettings
from tetrislab.views.scene import FREE, PLAIN, Piece, Scene

RENDER_MODES, FPS = ["human", "rgb_array", "ansi"], 4
METADATA = {"render_modes": RENDER_MODES, "render_fps": FPS}
DRAWN_AHEAD = 512  # random numbers per game, so that a step need not call each game's generator


def as_ansi(scene: Scene) -> str:
    n_row, n_col = scene.colours.shape
    in_hand = scene.piece.cells(n_col) if scene.piece else []
    lines = []
    for row in reversed(range(n_row + scene.headroom)):
        marks = (
            ["." if c == FREE else "#" for c in scene.colours[row]] if row < n_row else " " * n_col
        )
        text = "".join("o" if (row, c) in in_hand else mark for c, mark in enumerate(marks))
        lines.append(f"|{text}|" if row < n_row else f" {text} ")
    numbers = "  ".join(f"{name}: {value}" for name, value in scene.numbers.items())
    return "\n".join([*lines, f"+{'-' * n_col}+", numbers, *scene.banner]) + "\n"


class Games:
    """Any number of games in step. Both environments are thin shells around this."""

    def __init__(self, count: int, render_mode: str | None, param_set: str, settings: dict) -> None:
        for name in settings.keys() - GameSettings._fields:
            raise unknown("setting", name, GameSettings._fields)
        if render_mode not in (None, *RENDER_MODES):
            raise unknown("render_mode", str(render_mode), RENDER_MODES)
        self.render_mode = render_mode
        self.screen: Any = None
        self.next_frame = 0.0
        plain = {name: np.asarray(value).item() for name, value in settings.items()}
        self.params = replace(preset_named(param_set), **plain)
        self.params.check()
        self.game = game = make_game(self.params)
        self.fields = tuple(game)
        self.action_space = spaces.Discrete(game.max_actions)
        self.observation_space = spaces.Box(-1, 1, (game.N_row * game.N_col + game.n_tiles + 1,))
        self.states = np.zeros((count, game.N_col + 5), np.int64)

    def step(self, actions: np.ndarray, chances: np.ndarray) -> tuple[np.ndarray, ...]:
        results = step_all(self.fields, self.states, actions, chances)
        if self.render_mode == "human":
            self.render(0)
        return results

    def reset(self, chances: np.ndarray) -> tuple[np.ndarray, ...]:
        self.states[:, OVER] = 1
        return self.step(np.zeros(len(chances), np.int64), chances)

    def masks(self) -> np.ndarray:
        return self.game.valid[self.states[:, TILE]]

    def render(self, number: int) -> Any:
        game, state = self.game, self.states[number]
        cells = cells_of(state[None, :TILE].copy(), game.N_row)[0]
        numbers = {
            "score": f"{state[SCORE]:,}",
            "tiles left": f"{game.max_tile_count - state[TURN]}",
        }
        scene = Scene(np.where(cells > 0, PLAIN, FREE), self.params.tile_size, numbers)
        if state[OVER]:
            scene.banner = ["Game over"]
        else:
            width = game.placements[state[TILE], 0, 2]
            shape = game.shapes[state[TILE], 0, :width].tolist()
            scene.piece = Piece(state[TILE], shape, (game.N_col - width) // 2, game.N_row)
        if self.render_mode in (None, "ansi"):
            return as_ansi(scene) if self.render_mode else None

        from tetrislab.views.drawing import as_pixels

        pixels = as_pixels(scene)
        if self.render_mode == "rgb_array":
            return pixels
        if number == 0:  # the window has room for one game
            self.show(pixels.swapaxes(0, 1))
        return None

    def show(self, pixels: np.ndarray) -> None:
        from tetrislab.views.screen import open_screen, pygame

        self.screen = self.screen or open_screen(pixels.shape[:2], "Tetris")
        time.sleep(max(0, self.next_frame - time.monotonic()))
        self.next_frame = time.monotonic() + 1 / FPS
        pygame.event.pump()
        pygame.surfarray.blit_array(self.screen, pixels)
        pygame.display.flip()

    def close(self) -> None:
        if self.screen:
            from tetrislab.views.screen import close_screen

            self.screen = None
            close_screen()


class TetrisEnv(gymnasium.Env):
    """`param_set` names a preset. Any of its GameSettings can be changed by keyword."""

    metadata = METADATA

    def __init__(
        self, render_mode: str | None = None, param_set: str = "1c", **settings: Any
    ) -> None:
        self.games = Games(1, render_mode, param_set, settings)
        self.render_mode = render_mode
        self.action_space = self.games.action_space
        self.observation_space = self.games.observation_space
        self.over = True
        self.action, self.chance = np.zeros(1, np.int64), np.zeros(1)

    def reset(
        self, *, seed: int | None = None, options: dict | None = None
    ) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        observations, _, masks = self.games.reset(self.np_random.random(1))
        self.over = False
        return observations[0], {"action_mask": masks[0], "rows_cleared": 0}

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict]:
        if self.over:
            raise gymnasium.error.ResetNeeded("there is no game in play: call reset()")
        self.action[0], self.chance[0] = action, self.np_random.random()
        observations, rewards, masks = self.games.step(self.action, self.chance)
        self.over = bool(self.games.states.item(OVER))
        info = {"action_mask": masks[0], "rows_cleared": self.games.states.item(ROWS)}
        return observations[0], rewards.item(), self.over, False, info

    def action_masks(self) -> np.ndarray:
        return self.games.masks()[0]

    def render(self) -> Any:
        return self.games.render(0)

    def close(self) -> None:
        self.games.close()


class TetrisVectorEnv(VectorEnv):
    """What SyncVectorEnv of TetrisEnv does, step for step, in one compiled call."""

    metadata = METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        render_mode: str | None = None,
        param_set: str = "1c",
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        if max_episode_steps is not None and max_episode_steps < 1:
            raise ValueError(f"max_episode_steps={max_episode_steps} must be at least 1")
        self.max_episode_steps = max_episode_steps
        self.games = Games(num_envs, render_mode, param_set, settings)
        self.num_envs, self.render_mode = num_envs, render_mode
        self.single_action_space = self.games.action_space
        self.single_observation_space = self.games.observation_space
        self.action_space = batch_space(self.single_action_space, num_envs)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.generators: tuple[np.random.Generator, ...] = ()
        self.drawn = np.zeros((0, num_envs))
        self.seeds: tuple[int, ...] = (-1,) * num_envs  # Gymnasium's mark for an unknown seed

    @property
    def np_random_seed(self) -> Any:
        """One for each game."""
        return self.seeds

    def chances(self) -> np.ndarray:
        if not self.generators:
            raise gymnasium.error.ResetNeeded("there are no games in play: call reset()")
        if not len(self.drawn):
            self.drawn = np.array([g.random(DRAWN_AHEAD) for g in self.generators]).T.copy()
        chances, self.drawn = self.drawn[0], self.drawn[1:]
        return chances

    def info(self, masks: np.ndarray) -> dict[str, np.ndarray]:
        info = {"action_mask": masks, "rows_cleared": self.games.states[:, ROWS].copy()}
        return info | {f"_{name}": np.ones(self.num_envs, bool) for name in info}

    def reset(self, *, seed: Any = None, options: dict | None = None) -> tuple[np.ndarray, dict]:
        """`seed` gives game i the seed `seed + i`; or it is a list with one seed per game."""
        if options and "reset_mask" in options:
            raise ValueError(
                'games restart by themselves; reset_mask needs vectorization_mode="sync"'
            )
        if seed is not None or not self.generators:
            if not isinstance(seed, list):
                seed = [None if seed is None else int(seed) + i for i in range(self.num_envs)]
            if len(seed) != self.num_envs:
                raise ValueError(f"{len(seed)} seeds for {self.num_envs} games")
            self.generators, self.seeds = zip(*map(seeding.np_random, seed), strict=True)
            self.drawn = self.drawn[:0]
        observations, _, masks = self.games.reset(self.chances())
        return observations, self.info(masks)

    def step(self, actions: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict]:
        actions = np.ascontiguousarray(actions, np.int64)
        if actions.shape != (self.num_envs,):
            raise ValueError(f"actions of shape {actions.shape} for {self.num_envs} games")
        observations, rewards, masks = self.games.step(actions, self.chances())
        over, truncated = self.games.states[:, OVER] == 1, np.zeros(self.num_envs, bool)
        if self.max_episode_steps:
            truncated = self.games.states[:, TURN] >= self.max_episode_steps
            self.games.states[truncated, OVER] = 1
        return observations, rewards, over, truncated, self.info(masks)

    def action_masks(self) -> np.ndarray:
        return self.games.masks()

    def render(self) -> Any:
        return tuple(map(self.games.render, range(self.num_envs)))

    def close_extras(self, **_: Any) -> None:
        self.games.close()
