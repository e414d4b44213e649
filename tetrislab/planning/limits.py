"""How large a game may be solved. This imports nothing slow, so a refusal can come at once."""

from tetrislab.errors import InputError
from tetrislab.game.tiles import GameSettings

MAX_BOARDS = 1_000_000
MAX_PLACEMENTS = 64_000_000  # boards x tiles x actions, 8 bytes each
MAX_VALUES = 100_000_000  # boards x max_tile_count, 8 bytes each


class TooLargeError(InputError):
    """The game has more boards than can be listed."""


def too_large(settings: GameSettings, boards: int) -> TooLargeError:
    return TooLargeError(
        f"too large to solve exactly: more than {boards:,} boards can be reached on "
        f"{settings.N_row}x{settings.N_col} with tile_size={settings.tile_size} "
        f"and max_tile_count={settings.max_tile_count}"
    )


def refuse_without_search(settings: GameSettings) -> None:
    """Four tetrominoes on 8x8 make too many boards with no row cleared, as a test counts.

    A larger board or a longer game has all those too.
    """
    is_large = min(settings.N_row, settings.N_col) >= 8 and settings.max_tile_count > 4
    if is_large and settings.tile_size == 4:
        raise too_large(settings, MAX_BOARDS)
