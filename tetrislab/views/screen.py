"""What all windows share: opening and closing, and the keys for playing by itself."""

import os
import sys

from tetrislab.errors import InputError
from tetrislab.views.drawing import BACKGROUND, DIM, font, pygame, write

NO_DISPLAY = (
    "no display to open a window on. Without one you can use the command train, "
    "and record a strategy, with output=game.gif"
)
SPEEDS = [0.5, 1, 2, 4, 8, 16, 32, 64]  # tiles per second


def open_screen(size: tuple[int, int], title: str, flags: int = 0) -> pygame.Surface:
    screens = {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"}
    if sys.platform == "linux" and not any(map(os.environ.get, screens)):
        raise InputError(NO_DISPLAY)
    if sys.platform == "linux":
        # Or SDL loads OpenGL, whose LLVM clashes with that of torch's triton, and Python dies.
        os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
    try:
        pygame.display.init()
        # With no screen SDL falls back to an invisible one, which is of use only if asked for.
        invisible = pygame.display.get_driver() in ("offscreen", "dummy")
    except pygame.error as error:
        raise InputError(f"{NO_DISPLAY} ({error})") from error
    if invisible and not os.environ.get("SDL_VIDEODRIVER"):
        raise InputError(NO_DISPLAY)
    screen = pygame.display.set_mode(size, flags)
    pygame.display.set_caption(title)
    pygame.key.set_repeat(300, 90)
    pygame.event.set_blocked(pygame.MOUSEMOTION)
    screen.fill(BACKGROUND)
    write(screen, "Loading...", 32, DIM, center=screen.get_rect().center)
    pygame.display.flip()
    return screen


def close_screen() -> None:
    font.cache_clear()
    pygame.quit()


class Autoplay:
    def __init__(self) -> None:
        self.is_on = False
        self.speed = SPEEDS.index(2)
        self.last_move = 0.0

    def __str__(self) -> str:
        return f"Autoplay {'on' if self.is_on else 'off'}: {SPEEDS[self.speed]:g} tiles a second"

    def next_move(self, pause: float = 0) -> float:
        """When that is due. `pause` takes the place of the usual time between moves."""
        return self.last_move + (pause or 1 / SPEEDS[self.speed]) if self.is_on else float("inf")

    def take(self, event: pygame.event.Event) -> bool:
        """Act on A, + or -, and say whether the key was one of those."""
        typed = getattr(event, "unicode", "")
        if event.key == pygame.K_a:
            self.is_on = not self.is_on
        elif typed == "+" or event.key in (pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS):
            self.speed = min(self.speed + 1, len(SPEEDS) - 1)
        elif typed == "-" or event.key in (pygame.K_MINUS, pygame.K_KP_MINUS):
            self.speed = max(self.speed - 1, 0)
        else:
            return False
        return True
