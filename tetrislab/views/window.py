"""The window: it shows the board, takes the keys that are not the game's, and sleeps in between."""

import contextlib
import os
import sys
import time
from typing import Any

from params import Params
from tetrislab.errors import InputError
from tetrislab.game.tiles import make_tiles
from tetrislab.planning.agreement import departure
from tetrislab.planning.limits import TooLargeError
from tetrislab.planning.optimal import OptimalAgent
from tetrislab.planning.solver import solve
from tetrislab.saving.greedy import Player
from tetrislab.views.drawing import BACKGROUND, DIM, Painter, font, pygame, write
from tetrislab.views.scene import Scene

NO_DISPLAY = "no display to open a window on; training and evaluate need none"
FLASH_SECONDS = 0.25
GAME_OVER_SECONDS = 2.5  # before autoplay starts again
SPEEDS = [0.5, 1, 2, 4, 8, 16, 32, 64]  # tiles per second
HUMAN_KEYS = {"Left / Right": "move", "Up": "rotate", "Down / Space": "drop", "Esc": "new game"}
WATCH_KEYS = {
    "Space": "drop (hold to go on)",
    "A": "autoplay on / off",
    "+ / -": "faster / slower",
    "Esc": "new game",
}


class Keyboard:
    """Stands in for pygame in a game loop. `event.get()` gives only the keys that are the game's.

    pygame's own queue cannot take a key back without changing the order.
    """

    def __init__(self) -> None:
        self.events: list[pygame.event.Event] = []
        self.event = self

    def get(self, *_: Any) -> list[pygame.event.Event]:
        events, self.events = self.events, []
        return events

    def __getattr__(self, name: str) -> Any:
        return getattr(pygame if hasattr(pygame, name) else pygame.event, name)


class Window:
    def __init__(self, params: Params, human: bool) -> None:
        """Open at once, since an agent with a network takes a moment to load."""
        screens = {"DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"}
        if sys.platform == "linux" and not any(map(os.environ.get, screens)):
            raise InputError(NO_DISPLAY)
        try:
            pygame.display.init()
            # With no screen SDL falls back to an invisible one, which is of use only if asked for.
            invisible = pygame.display.get_driver() in ("offscreen", "dummy")
        except pygame.error as error:
            raise InputError(f"{NO_DISPLAY} ({error})") from error
        if invisible and not os.environ.get("SDL_VIDEODRIVER"):
            raise InputError(NO_DISPLAY)
        self.params, self.human = params, human
        orientations = max(map(len, make_tiles(params.tile_size)))
        self.painter = Painter(params.N_row, params.N_col, params.tile_size, orientations)
        self.screen = pygame.display.set_mode(self.painter.size)
        pygame.display.set_caption(f"Tetris {params.task}: {'you play' if human else params.agent}")
        pygame.key.set_repeat(300, 90)
        pygame.event.set_blocked(pygame.MOUSEMOTION)
        self.screen.fill(BACKGROUND)
        write(self.screen, "Loading...", 32, DIM, center=self.screen.get_rect().center)
        pygame.display.flip()

        self.pending: list[pygame.event.Event] = []
        self.keyboard = Keyboard()
        self.autoplay = False
        self.speed = SPEEDS.index(2)
        self.last_move = 0.0
        self.show_values = not human
        self.hinted_turn: tuple[int, int] | None = None

    def show(self, gameboard: Any) -> None:
        """Take a ShownBoard, and find who can put a value on its placements."""
        self.gameboard = gameboard
        player = Player(gameboard.agent, gameboard)
        self.valuer = None if self.human or player.values() is None else player
        if self.human and not departure(self.params.game):
            with contextlib.suppress(TooLargeError):
                solution = solve(self.params)
                self.optimum = solution.results["optimal_return"]
                judge = OptimalAgent(1)
                judge.fn_init(gameboard)
                judge.solution.load_arrays(solution.group("strategy/solution"))
                self.valuer = gameboard.judge = Player(judge, gameboard)
        if not self.valuer:  # the board can have the room that was kept for values
            self.painter = Painter(gameboard.N_row, gameboard.N_col, gameboard.tile_size)
            self.screen = pygame.display.set_mode(self.painter.size)

    def close(self) -> None:
        font.cache_clear()
        pygame.quit()

    def draw(self) -> None:
        self.painter.draw(self.screen, self.scene())
        pygame.display.flip()

    def wait(self) -> bool:
        """Sleep until something happens, and hand a game key to `keyboard`. False once closed."""
        wake = min(self.flash_ends() if self.flashing else float("inf"), self.next_move())
        self.pending += pygame.event.get()
        while not self.pending and time.monotonic() < wake:
            time.sleep(0.01)  # pygame.event.wait polls too, ten times as often
            self.pending += pygame.event.get()
        if self.pending:
            event = self.pending.pop(0)  # one at a time keeps our keys and the game's in order
            if event.type == pygame.KEYDOWN and not self.own_key(event):
                self.keyboard.events.append(event)
            return event.type != pygame.QUIT
        if time.monotonic() >= self.next_move():
            self.last_move = time.monotonic()
            key = pygame.K_ESCAPE if self.gameboard.gameover else pygame.K_SPACE
            self.keyboard.events.append(pygame.event.Event(pygame.KEYDOWN, key=key))
        return True

    def flash_ends(self) -> float:
        return self.gameboard.clear[0] + FLASH_SECONDS

    def next_move(self) -> float:
        if not self.autoplay:
            return float("inf")
        pause = GAME_OVER_SECONDS if self.gameboard.gameover else 1 / SPEEDS[self.speed]
        return self.last_move + pause

    def turn(self) -> tuple[int, int]:
        return self.gameboard.moves, self.gameboard.tile_count

    def own_key(self, event: pygame.event.Event) -> bool:
        """Act on a key of the window's own, and say whether it was one."""
        board, typed = self.gameboard, getattr(event, "unicode", "")
        if self.human:
            if event.key != pygame.K_h:
                return False
            if self.valuer and not board.gameover:
                values = board.values(self.valuer)
                board.fn_move(*max(values, key=values.get))
                self.hinted_turn = self.turn()
        elif event.key == pygame.K_a:
            self.autoplay = not self.autoplay
        elif event.key == pygame.K_v:
            self.show_values = not self.show_values
        elif typed == "+" or event.key in (pygame.K_PLUS, pygame.K_EQUALS, pygame.K_KP_PLUS):
            self.speed = min(self.speed + 1, len(SPEEDS) - 1)
        elif typed == "-" or event.key in (pygame.K_MINUS, pygame.K_KP_MINUS):
            self.speed = max(self.speed - 1, 0)
        else:
            return False
        return True

    def scene(self) -> Scene:
        board = self.gameboard
        left = board.max_tile_count - board.tile_count + (not board.gameover)
        numbers = {"score": board.score, "tiles left": left, "rows cleared": board.rows_cleared}
        scene = Scene(board.colours, board.tile_size, {k: f"{v:,.10g}" for k, v in numbers.items()})
        if self.human:
            scene.keys = HUMAN_KEYS | ({"H": "best move"} if self.valuer else {})
            scene.note = [f"Perfect play averages {self.optimum:.1f}"] if self.valuer else []
        else:
            scene.keys = WATCH_KEYS | ({"V": "values on / off"} if self.valuer else {})
            state = "on" if self.autoplay else "off"
            scene.note = [f"Autoplay {state}: {SPEEDS[self.speed]:g} tiles a second"]

        self.flashing = time.monotonic() < self.flash_ends()
        if self.flashing:
            _, scene.colours, scene.flashing = board.clear
        if not board.gameover:
            scene.piece = board.piece()
            scene.shadow = None if self.flashing else scene.piece.landed(board.board)
            if self.valuer and (self.show_values or self.hinted_turn == self.turn()):
                values = board.values(self.valuer)
                scene.values = [
                    (shape, [value for (_, o), value in values.items() if o == orientation])
                    for orientation, shape in enumerate(board.tiles[board.cur_tile_type])
                ]
                scene.chosen = board.tile_x, board.tile_orientation
        elif not self.flashing:
            scene.piece = board.fatal_piece
            scene.banner = ["Game over" if board.fatal_piece else "All tiles played"]
            scene.banner.append(f"Score {board.score:,.10g}")
            if board.judge:
                scene.banner.append(f"Expected return given away: {board.given_away:.1f}")
            scene.banner.append("Esc starts a new game")
        return scene
