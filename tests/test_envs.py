import os
import warnings

import numpy as np
import plain
import pytest
from conftest import ROOT, run_process

from tetrislab.game.tiles import make_tiles

gym = pytest.importorskip("gymnasium")
IDS = ["tetrislab:Tetris4x4-v0", "tetrislab:Tetris8x8-v0"]


@pytest.mark.parametrize("name", IDS)
def test_check_env_has_no_complaint(name):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(name).unwrapped)


@pytest.mark.parametrize("imports", ["import gymnasium", "import tetrislab, gymnasium"])
def test_the_ids_work_whatever_is_imported_first(imports):
    code = f"{imports}; print(gymnasium.make('{IDS[0]}').action_space)"
    result = run_process(code, script="-c", env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert result.stdout.strip() == "Discrete(12)"


def test_it_plays_the_same_game_as_the_plain_board():
    env = gym.make(IDS[0], N_row=5, max_tile_count=6, stochastic_prob=0)
    board = plain.Board(5, 4, make_tiles(2), 6, None, 0)
    rng, endings = np.random.default_rng(0), set()
    for _ in range(100):
        observation, info = env.reset()
        board.fn_restart()
        while not board.gameover:
            moves = plain.placements(board)[board.cur_tile_type]
            assert info["action_mask"].dtype == np.int8
            assert info["action_mask"].tolist() == [a < len(moves) for a in range(12)]
            np.testing.assert_array_equal(env.unwrapped.action_masks(), info["action_mask"])
            assert observation[20:24].argmax() == board.cur_tile_type
            assert observation[-1] == pytest.approx((7 - board.tile_count) / 6)
            action = rng.integers(12)
            board.fn_move(*moves[action % len(moves)])
            observation, reward, terminated, truncated, info = env.step(action)
            assert (reward, terminated, truncated) == (board.fn_drop(), board.gameover, False)
            assert info["rows_cleared"] == {1: 1, 10: 2}.get(reward, 0)
            np.testing.assert_array_equal(observation[:20], board.board.ravel())
        endings.add(reward == -100)
    assert endings == {True, False}


@pytest.mark.parametrize("name", IDS)
@pytest.mark.parametrize("limit", [{}, {"max_episode_steps": 4}])
def test_the_batch_matches_single_environments_step_for_step(name, limit):
    ours = gym.make_vec(name, 5, **limit)
    single = gym.make_vec(name, 5, vectorization_mode="sync", **limit)
    assert type(ours).__name__ == "TetrisVectorEnv"
    ours.action_space.seed(0)
    for seed in 3, None, [9, 9, 1, 2, 0]:
        np.testing.assert_equal(ours.reset(seed=seed), single.reset(seed=seed))
        assert ours.np_random_seed == single.np_random_seed
        for _ in range(50 if limit else 600):
            actions = ours.action_space.sample()
            np.testing.assert_equal(ours.step(actions), single.step(actions))


def test_rendering():
    text, pixels = (
        gym.make(IDS[0], param_set="1a", render_mode=mode) for mode in ("ansi", "rgb_array")
    )
    text.reset(), pixels.reset()
    before = pixels.render()
    text.step(0), pixels.step(0)
    assert "|##..|\n|##..|\n+----+\nscore: 0  tiles left: 49" in text.render()
    assert before.dtype == np.uint8 and (pixels.render() != before).any()


def test_the_human_mode_shows_each_step_in_a_window():
    import pygame

    shown, drawn = (gym.make(IDS[0], render_mode=mode) for mode in ("human", "rgb_array"))
    for env in shown, drawn:
        env.reset(seed=0), env.step(0)
    on_screen = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    np.testing.assert_array_equal(on_screen, drawn.render())
    shown.close()
    assert not pygame.display.get_init()
