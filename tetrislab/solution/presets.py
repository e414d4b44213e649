"""The settings of the agents in this folder. tetrislab/settings.py adds them to the course's."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from params import PRESETS, Params, setting

AFTERSTATE = ("afterstate",)


@dataclass(frozen=True)
class AfterstateParams(Params):
    """A saved file that lacks a setting gets its default. The presets are below."""

    alpha_scale: float = setting(
        0, "alpha falls to 2% of itself over this many episodes; 0: no decay", (0, 1e12), AFTERSTATE
    )
    temperature: float = setting(
        1.0, "softmax exploration, in points plus % of Q", (0, 1e6), AFTERSTATE
    )
    hidden: int = setting(192, "width of the first hidden layer", (2, 2048), AFTERSTATE)
    features: int = setting(1, "1: heights, holes and more; 0: cells only", (0, 1), AFTERSTATE)
    mirror: int = setting(
        1, "1: also learn from mirrored boards; 2: turn the tall side left", (0, 2), AFTERSTATE
    )
    lookahead: int = setting(
        0, "best moves that a saved strategy tries against each next tile", (0, 64), AFTERSTATE
    )
    practice_games: int = setting(
        10, "games that it plays side by side to learn", (1, 4096), AFTERSTATE
    )
    candidates: int = setting(
        0, "placements of a tile valued in practice; 0: all", (0, 128), AFTERSTATE
    )
    muon: float = setting(
        0, "learning rate of the hidden layers; 0: Adam's alpha", (0, 1), AFTERSTATE
    )
    bfloat16: int = setting(
        0, "1: train in 16 bits, which few processors do faster", (0, 1), AFTERSTATE
    )

    def takes(self, agents: tuple[str, ...]) -> bool:
        return self.agent in agents or "dqn" in agents

    def agent_settings(self) -> dict[str, Any]:
        """Those of the DQN too, but there is no target network."""
        settings = super().agent_settings()
        del settings["sync_target_episode_count"]
        return settings


LARGE = replace(
    AfterstateParams(**asdict(PRESETS["2b"])),
    agent="afterstate",
    episode_count=1_200,
    alpha=0.003,
    alpha_scale=1_200,
    epsilon=0,
    epsilon_scale=0,
    replay_buffer_size=30_000,
    batch_size=768,
    temperature=0.2,
    mirror=2,
    lookahead=4,
    practice_games=128,
    candidates=4,
    muon=0.02,
)
SMALL = replace(
    LARGE,
    episode_count=1_000,
    alpha_scale=1_000,
    batch_size=256,
    temperature=1.0,
    hidden=96,
    lookahead=0,
    practice_games=32,
    candidates=0,
)
COMPILED = replace(PRESETS["1c"], agent="compiled"), replace(PRESETS["1d"], agent="compiled")
ARGUMENTS = "alpha", "epsilon", "episode_count"
FURTHER_KINDS = {
    "afterstate": (
        "tetrislab.solution.afterstate",
        "TAfterstateAgent",
        ARGUMENTS,
        (SMALL, LARGE),
        "2b",
    ),
    "compiled": ("tetrislab.solution.compiled", "TCompiledAgent", ARGUMENTS, COMPILED),
}
