"""The parts of the window on a training: a move's update in words and numbers, and the curves."""

import numpy as np

from params import TABLES, Params
from tetrislab.runs.stepping import Step
from tetrislab.views.drawing import ACCENT, DIM, GRID, TEXT, WELL, Color, Rect, pygame, write

Line = tuple[str, Color]
NO_VALUES = [
    "To see the update, give the agent fn_q_values,",
    "with one value per valid placement.",
]
OTHER_ORDER = [
    "This move does not fit fn_q_values. Does that list",
    "the placements by orientation, then from the left?",
    "Or does the agent explore in a way of its own?",
]


def is_in_other_order(step: Step, action: int, exploration: float) -> bool:
    """Whether it took a worse value without exploring, or changed only another placement's."""
    assert step.q_before is not None and step.q_after is not None
    changed = np.flatnonzero(step.q_before != step.q_after).tolist()
    is_worse = step.q_before[action] < step.q_before.max()
    return (is_worse and not exploration) or (len(changed) == 1 and changed != [action])


def number(value: float) -> str:
    text = f"{value + 0:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return f"({text})" if value < 0 else text


def move_in_words(step: Step, action: int | None, params: Params, episode: int) -> list[Line]:
    """The update that the assignment asks for, with this move's numbers, and what the agent did."""
    ending = " The game is over." if step.done else ""
    if action is None or step.q_before is None or step.q_after is None:
        why = ["The tile sticks out."] if action is None else NO_VALUES
        return [(f"Reward {step.reward:g}.{ending}", TEXT), *((line, DIM) for line in why)]
    old, new = step.q_before[action], step.q_after[action]
    future = 0.0 if step.next_q is None else step.next_q.max()
    target = step.reward + params.gamma * future
    is_greedy = old == step.q_before.max()
    if is_in_other_order(step, action, params.exploration(episode)):
        return [(f"Reward {step.reward:g}.{ending}", TEXT), *((line, DIM) for line in OTHER_ORDER)]
    kind = "A greedy move" if is_greedy else "An exploring move"
    lines = [(f"{kind}, with reward {step.reward:g}.{ending}", TEXT)]
    terms = f"{number(step.reward)} + {params.gamma:g} · {number(future)}"
    if params.agent in TABLES:
        expected = old + params.alpha * (target - old)
        numbers = f"{number(old)} + {params.alpha:g} · ({terms} - {number(old)}) = {expected:.4g}"
        lines += [("Q(s,a) + alpha · (r + gamma · max Q(s',a') - Q(s,a))", DIM), (numbers, TEXT)]
        remark = "" if np.isclose(new, expected, atol=1e-4) else ": this agent uses another update"
    else:
        if params.agent == "dqn":
            lines += [("y = r + gamma · max Q_target(s',a')", DIM)]
            lines += [(f"{terms} = {target:.4g}", TEXT)]
        learned = step.loss is not None
        remark = f", after a batch with loss {step.loss:.4g}" if learned else ": no step was made"
    change = f"stays at {old:.4g}" if new == old else f"went from {old:.4g} to {new:.4g}"
    return [*lines, (f"Q(s,a) {change}{remark}", ACCENT)]


def draw_curve(
    surface: pygame.Surface,
    box: Rect,
    title: str,
    values: np.ndarray,
    optimum: float | None = None,
    marks: list[int] | None = None,
) -> None:
    """One value per episode, NaN where there is none. `marks` are episodes."""
    write(surface, title, 28, DIM, bottomleft=box.move(0, -4).topleft)
    pygame.draw.rect(surface, WELL, box, border_radius=6)
    episodes = np.flatnonzero(np.isfinite(values))
    episodes = episodes[:: -(len(episodes) // box.width + 1)]  # from the latest, one a pixel
    levels = [0, *values[episodes], *([] if optimum is None else [optimum])]
    low, high, inner = min(levels), max(levels), box.inflate(-16, -20)

    def point(episode: float, value: float) -> tuple[float, float]:
        x = inner.left + inner.width * episode / max(10, len(values) - 1)
        return x, inner.bottom - inner.height * (value - low) / (high - low or 1)

    for x in {int(point(episode, 0)[0]) for episode in marks or []}:
        pygame.draw.line(surface, ACCENT, (x, box.bottom - 12), (x, box.bottom - 1), 2)
    zero = point(0, 0)[1]
    pygame.draw.line(surface, GRID, (inner.left, zero), (inner.right, zero), 2)
    is_zero_apart = inner.top + 20 < zero < inner.bottom - 20
    for level in {low, high, 0 if is_zero_apart else low}:
        write(surface, f"{level:.4g}", 24, DIM, midright=(box.left - 6, int(point(0, level)[1])))
    if optimum is not None:
        y = int(point(0, optimum)[1])
        pygame.draw.line(surface, ACCENT, (inner.left, y), (inner.right, y), 2)
        write(surface, f"optimum {optimum:.1f}", 26, ACCENT, topleft=(inner.left, y + 4))
    if len(episodes) > 1:
        pygame.draw.lines(
            surface, Color("#45c4e6"), False, [point(e, values[e]) for e in episodes.tolist()], 3
        )
