import copy
import random
from collections import Counter

import numpy as np
import plain
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from agentClass import TDQNAgent, TQAgent, epsilon_greedy
from gameboardClass import TGameBoard
from tetrislab.game.rules import to_columns
from tetrislab.game.tiles import make_tiles
from tetrislab.learning.qtable import state_of
from tetrislab.solution.afterstate import TAfterstateAgent
from tetrislab.solution.features import HORIZON, VALUE_UNIT, describe
from tetrislab.solution.network import muon_step


def train(agent):
    with pytest.raises(SystemExit) as stop:
        while True:
            agent.fn_turn()
    assert stop.value.code == 0


def lecture_turn(agent, rows, action=None):
    """Play the square on a given board. Returns the action, and that state's Q afterwards."""
    board = agent.gameboard
    board.fn_restart()
    board.board[:] = [[1 if cell == "#" else -1 for cell in row] for row in rows]
    board.cur_tile_type = 3
    agent.fn_read_state()
    state = agent.state
    agent.fn_select_action()
    if action is not None:
        agent.action = action
        agent.move(action)
    reward = board.fn_drop()
    agent.fn_read_state()
    agent.fn_reinforce(state, reward)
    return agent.action, agent.q_table[state].tolist()


def test_the_lectures_worked_updates():
    agent = TQAgent(0.2, 0, 10)
    TGameBoard(4, 4, 2, 50, agent, 0)
    rows = ["##..", "##..", "#...", "...."]
    assert lecture_turn(agent, rows, 0)[1] == pytest.approx([-20, 0, 0])
    assert lecture_turn(agent, rows, 2)[1] == pytest.approx([-20, 0, 2])
    assert lecture_turn(agent, rows)[0] == 2


def test_one_cleared_row_keeps_a_greedy_agent_from_trying_anything_else():
    agent = TQAgent(0.2, 0, 10)
    TGameBoard(4, 4, 2, 50, agent, 0)
    rows = ["##..", "....", "....", "...."]
    assert lecture_turn(agent, rows, 2)[1] == pytest.approx([0, 0, 0.2])
    assert {lecture_turn(agent, rows)[0] for _ in range(50)} == {2}


def test_epsilon_greedy_has_the_right_distribution():
    rng, q = np.random.default_rng(0), np.array([1.0, 3, 3, 0, 3])
    counts = Counter(epsilon_greedy(q, 0.25, rng) for _ in range(30_000))
    assert [counts[a] / 30_000 for a in range(5)] == pytest.approx(
        [0.05, 0.3, 0.3, 0.05, 0.3], abs=0.012
    )


def test_the_table_matches_a_plain_one_given_the_same_moves():
    ours, theirs = TQAgent(0.2, 0.1, 300, seed=0), plain.TQAgent(0.2, 0, 300)
    board = TGameBoard(4, 4, 2, 8, ours, 0)
    other = plain.Board(4, 4, make_tiles(2), 8, theirs, 0)

    def copy_move():
        theirs.action = ours.action
        other.fn_move(*theirs.actions[other.cur_tile_type][ours.action])

    theirs.fn_select_action = copy_move
    while ours.episode < 299:
        ours.fn_turn(), theirs.fn_turn()
    np.testing.assert_array_equal(ours.reward_tots, theirs.reward_tots)
    for (cells, tile), q in theirs.table.items():
        state = state_of(np.frombuffer(cells, np.float32).reshape(board.board.shape), tile)
        np.testing.assert_allclose(ours.q_table[state], q)


def test_the_dqn_matches_a_plain_one_given_the_same_batches():
    arguments = 0.001, 0.3, 10, 50, 8, 3, 1000
    ours, theirs = TDQNAgent(*arguments, seed=0), plain.TDQNAgent(*arguments)
    random.seed(0)
    TGameBoard(4, 4, 2, 6, ours, 1)
    plain.Board(4, 4, make_tiles(2), 6, theirs, 1)
    for mine, other in zip(ours.q_network.parameters(), theirs.network.parameters(), strict=True):
        other.data.copy_(mine)
    theirs.target = copy.deepcopy(theirs.network)
    reinforce = ours.fn_reinforce

    def both(batch):
        reinforce(batch)
        theirs.fn_reinforce([[row[name] for name in batch.dtype.names] for row in batch])

    ours.fn_reinforce = both
    while ours.episode < 50:
        ended = ours.gameboard.gameover
        ours.fn_turn()
        if ended and ours.episode % 3 == 0:
            theirs.target = copy.deepcopy(theirs.network)
    assert ours.optimizer.state_dict()["state"][0]["step"] > 100
    for mine, other in zip(ours.q_network.parameters(), theirs.network.parameters(), strict=True):
        torch.testing.assert_close(mine, other, atol=1e-4, rtol=0)


def test_a_deep_copy_of_an_agent_goes_on_learning_like_the_original():
    agent = TDQNAgent(0.01, 0.5, 1, 10, 4, 5, 1000, seed=0)
    TGameBoard(4, 4, 2, 50, agent, 1)
    for _ in range(30):
        agent.fn_turn()
    twin = copy.deepcopy(agent)
    for _ in range(30):
        agent.fn_turn(), twin.fn_turn()
    torch.testing.assert_close(twin.q_network.state_dict(), agent.q_network.state_dict())


def test_targets_follow_any_change_of_the_target_network_or_the_buffer():
    agent = TDQNAgent(0.01, 1, 1, 30, 30, 10**6, 1000, seed=0)
    TGameBoard(4, 4, 2, 50, agent, 1)
    for _ in range(80):
        agent.fn_turn()
    last = agent.target_network[-1]
    last.bias.data.fill_(3)  # a frozen output bias must not hide a change of the other weights
    batch = agent.exp_buffer.records[:30]  # indexed by hand
    agent.optimizer = torch.optim.SGD(agent.q_network.parameters(), lr=0)
    for _ in range(2):
        last.weight.data.mul_(-50)
        agent.fn_reinforce(batch)
        expected = np.zeros(12)
        for state, action, reward, next_state, valid, done in batch:
            future = 0 if done else agent.target_network(torch.tensor(next_state))[valid].max()
            error = agent.q_network(torch.tensor(state))[action] - reward - future
            expected[action] += 2 * error.item() / 30
        np.testing.assert_allclose(agent.q_network[-1].bias.grad, expected, atol=1e-3)


@pytest.mark.parametrize("change", [torch.nn.ReLU6, lambda: torch.nn.Hardtanh(-0.1, 0.1)])
def test_every_greedy_move_is_the_networks(change):
    agent = TDQNAgent(0.01, 0, 0, 10, 4, 5, 1000, seed=0)
    board = TGameBoard(4, 4, 2, 50, agent, 1)
    agent.q_network[1] = change()
    agent.q_network[0].weight.data.mul_(30)
    for _ in range(200):
        over, count = board.gameover, agent.game.n_actions[board.cur_tile_type]
        best = agent.q_network(torch.tensor(agent.state[None]))[0, :count].argmax()
        agent.fn_turn()
        assert over or agent.action == best


@pytest.mark.parametrize(
    "make",
    [
        lambda: TQAgent(0.2, 0.1, 30),
        lambda: TDQNAgent(0.001, 0.1, 10, 20, 4, 5, 30),
        lambda: TAfterstateAgent(0.001, 0, 30),
    ],
)
def test_agents_run_on_a_board_that_is_not_ours(make):
    agent = make()
    board = plain.Board(5, 6, make_tiles(4), 10, agent, 1)
    rewards, drop = [], board.fn_drop
    board.fn_drop = lambda: rewards.append(drop()) or rewards[-1]
    train(agent)
    assert agent.episode == 30 and agent.reward_tots.sum() == sum(rewards) != 0


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 2**32))
def test_features_match_a_plain_count(n_row, n_col, seed):
    filled = (
        np.random.default_rng(seed).random((n_row, n_col)) < np.linspace(0.95, 0.3, n_row)[:, None]
    )
    inputs = describe(to_columns(filled.astype(np.float32))[None], n_row, True)[0]
    cells, columns, rows = np.split(inputs, [filled.size, filled.size + 12 * n_col])
    columns, rows = columns.reshape(n_col, 12), rows.reshape(n_row, 2)
    covered = np.maximum.accumulate(filled[::-1])[::-1]
    heights, nearly = covered.sum(0), filled.sum(1) == n_col - 1
    np.testing.assert_array_equal(cells, filled.T.ravel())
    np.testing.assert_array_equal(4 * columns[:, 0], heights)
    np.testing.assert_array_equal(2 * columns[:, 1], (covered & ~filled).sum(0))
    np.testing.assert_array_equal(2 * columns[:, 3], (nearly[:, None] & ~covered).sum(0))
    np.testing.assert_array_equal(
        2 * (columns[:-1, 5] - columns[:-1, 6]), np.diff(heights).clip(-4, 4)
    )
    np.testing.assert_array_equal(rows.T, [(covered & ~filled).any(1), nearly])


def test_afterstate_values_and_look_ahead_match_plain_search():
    agent = TAfterstateAgent(0.001, 0, 10, gamma=0.9, seed=0)
    board = TGameBoard(4, 4, 2, 50, agent, 1)
    board.board[0, :3] = board.board[1:3, 0] = 1
    other = plain.Board(4, 4, make_tiles(2), 50, None, 1)

    def search(cells, tile, left, depth):
        values = []
        for move in plain.placements(other)[tile]:
            other.fn_restart()
            other.board[:], other.cur_tile_type = cells, tile
            other.fn_move(*move)
            reward, after = other.fn_drop(), other.board.copy()
            if other.gameover or left == 1:
                later = 0
            elif depth:
                later = np.mean([max(search(after, t, left - 1, 0)) for t in range(4)])
            else:
                outputs = agent.average_network(agent.encode(to_columns(after)[None]))[0]
                later = VALUE_UNIT * outputs[0, left - 2].item()
            values.append(reward + 0.9 * later)
        return values

    agent.CLOSE_CALL = np.inf
    for agent.lookahead in 0, 12:
        for left in 1, 2, 7, HORIZON:
            q = agent.action_values(to_columns(board.board)[None], np.array([2]), left)[0]
            np.testing.assert_allclose(q, search(board.board, 2, left, agent.lookahead), atol=1e-3)


def test_the_afterstate_agent_never_reads_the_coming_tiles():
    def first_move(sequence):
        agent = TAfterstateAgent(0.001, 0, 10, seed=0)
        board = TGameBoard(8, 8, 4, 50, None, 0)
        board.tile_sequence, board.agent = sequence, agent
        agent.fn_init(board)
        board.fn_restart()
        agent.MOVES_PER_STEP = 1
        agent.fn_turn()
        assert len(agent.exp_buffer)
        return agent.action, agent.exp_buffer.records.tobytes()

    assert first_move([3] + [0] * 49) == first_move([3] + [6] * 49)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("task", ["2a", "2b"])
def test_networks_train_on_a_gpu_and_play_on_the_cpu(cli, task):
    cli(
        f"param_set={task}",
        "device=cuda",
        "episode_count=100",
        "replay_buffer_size=300",
        "output=g.h5",
    )
    cli("resume=g.h5", "episode_count=120")
    assert cli("evaluate", "g.h5", "games=10")["games"] == 10


def test_a_muon_step_goes_about_equally_far_in_every_direction():
    generator = torch.Generator().manual_seed(0)
    weight = torch.zeros(12, 5)
    weight.grad = torch.randn(12, 5, generator=generator) * torch.tensor([1, 2, 5, 10, 30])
    muon_step(weight, torch.zeros(12, 5), rate=1, bfloat16=False)
    left, _, right = torch.linalg.svd(weight.grad, full_matrices=False)
    torch.testing.assert_close(left.T @ -weight @ right.T, torch.eye(5), atol=0.35, rtol=0)


@pytest.mark.parametrize("candidates", [0, 12])
def test_a_practice_target_is_the_mean_over_tiles_of_the_best_q(candidates):
    agent = TAfterstateAgent(0.001, 0, 10, mirror=2, candidates=candidates, seed=0)
    TGameBoard(4, 4, 2, 50, agent, 1)
    for _ in range(6):
        agent.practise()
    for record in agent.exp_buffer.records[: len(agent.exp_buffer)]:
        for left in 1, 9:
            q = agent.action_values(record["board"][None].repeat(4, 0), np.arange(4), left)
            assert record["td_target"][left - 1] == pytest.approx(q.max(axis=1).mean(), abs=1e-3)
