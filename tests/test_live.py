"""The window on a training, driven by pygame key events."""

import copy
import re

import numpy as np
import pygame
import pytest
from conftest import ROOT
from pygame import K_1, K_2, K_PLUS, K_RETURN, K_SPACE, K_a

import tetrislab
from agentClass import TQAgent
from tetrislab.saving.runfile import read_run
from tetrislab.views.live import LiveWindow

DQN = {"replay_buffer_size": 40, "sync_target_episode_count": 5, "max_tile_count": 3}


@pytest.fixture
def watching(monkeypatch):
    """Takes a generator function that gets the window and yields keys, each once it is at rest."""

    def follow(script):
        steps, wait = [], LiveWindow.wait

        def press_then_wait(window):
            steps.extend([] if steps else [script(window)])
            if not window.jumping:
                key = next(steps[0], "quit")
                if key == "quit":
                    pygame.event.post(pygame.event.Event(pygame.QUIT))
                elif key:
                    for each in np.atleast_1d(key).tolist():
                        pygame.event.post(pygame.event.Event(pygame.KEYDOWN, key=each))
            wait(window)

        monkeypatch.setattr(LiveWindow, "wait", press_then_wait)

    return follow


def text_of(window):
    return [text for text, _ in window.draw_move()]


def every_pace(window):
    yield from [K_SPACE] * 8
    yield K_1
    assert window.training.episode >= 10
    yield [K_PLUS] * 9 + [K_a]
    yield from [None] * 5
    yield [K_a, K_1]
    yield from [K_SPACE] * 3
    yield K_RETURN
    assert window.training.finished


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("1c", {"episode_count": 60, "max_tile_count": 4}),
        ("1c", {"episode_count": 60, "max_tile_count": 4, "agent_file": "benchmarks/plain.py"}),
        ("1c", {"episode_count": 60, "max_tile_count": 4, "agent": "compiled"}),
        ("2a", {"episode_count": 45, **DQN}),
        pytest.param(
            "1c", {"episode_count": 3000}, marks=[pytest.mark.slow, pytest.mark.integration]
        ),
    ],
)
def test_the_result_is_that_of_the_same_seed_without_a_window(watching, task, settings):
    settings = {k: ROOT / v if k == "agent_file" else v for k, v in settings.items()}
    watching(every_pace)
    seen = tetrislab.train(task, seed=3, watch=True, **settings)
    unseen = tetrislab.train(task, seed=3, **settings)
    assert not seen.stop_signal and seen.results == unseen.results
    for part in "reward_tots", "losses", "checkpoints":
        np.testing.assert_equal(getattr(seen, part), getattr(unseen, part))
    np.testing.assert_equal(seen.group("strategy"), unseen.group("strategy"))


def test_the_equation_on_screen_gives_the_value_in_the_table(watching):
    changes = []

    def script(window):
        yield K_2
        for _ in range(12):
            yield K_SPACE
            _, _, equation, change = text_of(window)
            left, right = equation.replace("·", "*").split("=")
            assert eval(left) == pytest.approx(float(right), rel=2e-3, abs=2e-3)
            assert change.endswith(f" {float(right):.4g}")
            changes.append((window.step.q_after != window.step.q_before).sum())

    watching(script)
    tetrislab.train("1c", seed=0, watch=True, gamma=0.9, max_tile_count=5)
    assert max(changes) == 1


def test_another_update_is_pointed_out(watching):
    class Shaped(TQAgent):
        def fn_reinforce(self, old_state, reward):
            super().fn_reinforce(old_state, reward - 5)

    def script(window):
        yield K_SPACE
        assert text_of(window)[-1] == "Q(s,a) went from 0 to -1: this agent uses another update"

    watching(script)
    assert tetrislab.train("1a", agent=Shaped, watch=True, max_tile_count=3).stop_signal


def test_a_network_shows_its_target_its_loss_and_each_renewal(watching):
    def script(window):
        yield from [K_1] * 3
        assert window.renewals == [15, 20, 25]  # the 40th move, in episode 14, is the first step
        yield K_SPACE
        yield K_SPACE
        agent = window.training.agent
        by_target = agent.target_network(agent.tensor(agent.state)).detach().numpy()
        np.testing.assert_allclose(window.step.next_q, by_target[: len(window.step.next_q)], 1e-4)
        assert re.search(r"after a batch with loss \d", text_of(window)[-1])

    watching(script)
    tetrislab.train("2a", seed=0, watch=True, **DQN)


def test_closing_the_window_keeps_a_run_that_can_go_on(cli, watching):
    watching(lambda _: iter([K_1, K_SPACE]))
    words = "param_set=1a", "seed=1", "episode_count=40", "max_tile_count=4"
    assert cli(*words, "watch=1", "output=a.h5")["episodes"] == 11
    cli("resume=a.h5"), cli(*words, "output=b.h5")
    np.testing.assert_equal(read_run("a.h5").reward_tots, read_run("b.h5").reward_tots)


def test_an_agent_may_try_its_move_on_a_copy_of_the_board(watching):
    class Trying(TQAgent):
        def fn_select_action(self):
            super().fn_select_action()
            trial = copy.copy(self.gameboard)
            trial.agent, trial.board = None, trial.board.copy()
            trial.fn_drop()

    def script(window):
        yield K_SPACE
        assert window.board.moves == 1 and window.step.q_after is not None

    watching(script)
    tetrislab.train("1a", agent=Trying, watch=True, max_tile_count=3)


def test_values_in_another_order_get_a_hint_and_no_blame(watching):
    class Reversed(TQAgent):
        def fn_q_values(self):
            return self.q_table[self.state][::-1]

        def fn_select_action(self):
            self.action = 0
            self.move(0)

        def fn_reinforce(self, old_state, reward):
            super().fn_reinforce(old_state, reward + 1)

    def script(window):
        yield K_SPACE
        text = " ".join(text_of(window))
        assert "does not fit fn_q_values" in text and "another update" not in text

    watching(script)
    tetrislab.train("1a", agent=Reversed, watch=True, max_tile_count=3)
