"""Each shortcut in learning/ against the public torch or NumPy call that it stands for."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tetrislab.learning.gradients import along_chain
from tetrislab.learning.networks import Adam, Network, ResidualNetwork
from tetrislab.learning.small import max_over_valid, with_entries

SIZES = st.lists(st.integers(1, 70), min_size=2, max_size=5)


@pytest.mark.parametrize("decay", [0, 0.05])
def test_our_adam_takes_torchs_steps(decay):
    rng = np.random.default_rng(0)
    one = Network([5, 8, 3], rng)
    two = copy.deepcopy(one)
    ours, theirs = (
        Adam(one, 0.01, decay),
        torch.optim.AdamW(two.parameters(), 0.01, weight_decay=decay),
    )
    for _ in range(20):
        x, y = rng.random((4, 5), np.float32), rng.random((4, 3), np.float32)
        ours.minimize(one.squared_error(x, y))
        theirs.zero_grad()
        torch.nn.functional.mse_loss(two(x), torch.from_numpy(y)).backward()
        theirs.step()
    torch.testing.assert_close(one.state_dict(), two.state_dict())


@pytest.mark.parametrize("kind", [Network, ResidualNetwork])
def test_one_example_gets_what_forward_gives(kind):
    rng = np.random.default_rng(0)
    network, x = kind([5, 8, 8, 3], rng), rng.random(5, np.float32)
    network.predict_one(x)
    changed = copy.deepcopy(network)
    changed.move_toward(kind([5, 8, 8, 3], rng), 0.5)
    for each in network, changed:
        np.testing.assert_allclose(each.predict_one(x), each.predict(x[None])[0], atol=1e-6)


@given(SIZES, st.integers(1, 40), st.integers(0, 2**32))
def test_the_chain_gives_the_bits_of_backward(sizes, rows, seed):
    rng = np.random.default_rng(seed)
    network = Network(sizes, rng)
    x, y = rng.standard_normal((rows, sizes[0]), np.float32), rng.random(rows, np.float32)
    actions, weights = rng.integers(sizes[-1], size=rows), list(network.parameters())
    ours = along_chain(network.action_error(x, actions, y), torch.ones(()), weights)
    chosen = network(x)[torch.arange(rows), torch.from_numpy(actions)]
    ((chosen - torch.from_numpy(y)) ** 2).sum().backward()
    torch.testing.assert_close(ours, [weight.grad for weight in weights], rtol=0, atol=0)


def test_gradients_can_be_clipped_between_backward_and_step():
    rng = np.random.default_rng(0)
    one = Network([5, 8, 3], rng)
    two = copy.deepcopy(one)
    pairs = (one, Adam(one, 0.01)), (two, torch.optim.Adam(two.parameters(), 0.01))
    for scale in 1, 100, 1:
        x, y = rng.random((4, 5)), scale * rng.random((4, 3))
        for network, optimizer in pairs:
            optimizer.zero_grad()
            network.squared_error(x, y).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 0.1)
            optimizer.step()
    torch.testing.assert_close(one.state_dict(), two.state_dict())


def clipped(network, x, y):
    network.stack[0].weight.register_hook(lambda gradient: gradient.clamp(max=0))
    return network.squared_error(x, y)


def layer_used_twice(network, x, y):
    first, middle, last = network.stack
    outputs = last(middle(middle(first(torch.from_numpy(x))).relu()))
    return torch.nn.functional.mse_loss(outputs, torch.from_numpy(y))


@pytest.mark.parametrize(
    "loss_of",
    [
        clipped,
        layer_used_twice,
        lambda network, x, y: torch.nn.functional.huber_loss(network(x), torch.from_numpy(y)),
        lambda network, x, y: torch.nn.functional.mse_loss(network(x), network(2 * x)),
        lambda network, x, y: network.squared_error(x, y) + network.stack[0].weight.norm(),
    ],
)
def test_an_edited_loss_gets_its_own_gradient(loss_of):
    rng = np.random.default_rng(0)
    one = Network([5, 8, 8, 3], rng)
    two = copy.deepcopy(one)
    ours, theirs = Adam(one, 0.01), torch.optim.Adam(two.parameters(), 0.01)
    for _ in range(5):
        x, y = rng.random((4, 5), np.float32), rng.random((4, 3), np.float32)
        ours.minimize(loss_of(one, x, y))
        theirs.zero_grad()
        loss_of(two, x, y).backward()
        theirs.step()
    torch.testing.assert_close(one.state_dict(), two.state_dict())


@given(st.integers(1, 9), st.integers(1, 9), st.integers(0, 2**32))
def test_the_max_over_valid_is_numpys(rows, columns, seed):
    rng = np.random.default_rng(seed)
    q, valid = rng.standard_normal((rows, columns), np.float32), rng.random((rows, columns)) < 0.5
    np.testing.assert_array_equal(max_over_valid(q, valid), q.max(1, where=valid, initial=-np.inf))


def test_wrong_sizes_raise_and_do_not_read_past_an_array():
    q = np.zeros((2, 3), np.float32)
    with pytest.raises(ValueError, match="size"):
        Network([5, 3], np.random.default_rng(0)).predict_one(np.zeros(6, np.float32))
    with pytest.raises(ValueError, match="shape"):
        max_over_valid(q, np.ones((2, 2), bool))
    with pytest.raises(IndexError, match="no output"):
        with_entries(q, np.array([0, 3]), q[:, 0].copy())
