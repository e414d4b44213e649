"""The window: it shows the board, takes the keys that are not the game's, and sleeps in between."""

import contextlib
import time
from typing import Any

from params import Params
from tetrislab.game.tiles import make_tiles
from tetrislab.planning.agreement import departure
from tetrislab.planning.limits import TooLargeError
from tetrislab.planning.solver import optimal_agent
from tetrislab.saving.positions import Asker
from tetrislab.views.drawing import Painter, pygame
from tetrislab.views.scene import Scene
from tetrislab.views.screen import Autoplay, open_screen

FLASH_SECONDS = 0.25
GAME_OVER_SECONDS = 2.5  # before autoplay starts again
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
        self.params, self.human = params, human
        orientations = max(map(len, make_tiles(params.tile_size)))
        self.painter = Painter(params.N_row, params.N_col, params.tile_size, orientations)
        title = f"Tetris {params.task}: {'you play' if human else params.agent}"
        self.screen = open_screen(self.painter.size, title)
        self.pending: list[pygame.event.Event] = []
        self.keyboard = Keyboard()
        self.autoplay = Autoplay()
        self.show_values = not human
        self.hinted_turn: tuple[int, int] | None = None

    def show(self, gameboard: Any) -> None:
        """Take a ShownBoard, and find who can put a value on its placements."""
        self.gameboard = gameboard
        player = Asker(gameboard.agent, gameboard)
        self.valuer = None if self.human or player.values() is None else player
        if self.human and not departure(self.params.game):
            with contextlib.suppress(TooLargeError):
                judge = optimal_agent(self.params, gameboard)
                self.optimum = judge.solution.values[-1, 0]
                self.valuer = gameboard.judge = Asker(judge, gameboard)
        if not self.valuer:  # the board can have the room that was kept for values
            self.painter = Painter(gameboard.N_row, gameboard.N_col, gameboard.tile_size)
            self.screen = pygame.display.set_mode(self.painter.size)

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
            self.autoplay.last_move = time.monotonic()
            key = pygame.K_ESCAPE if self.gameboard.gameover else pygame.K_SPACE
            self.keyboard.events.append(pygame.event.Event(pygame.KEYDOWN, key=key))
        return True

    def flash_ends(self) -> float:
        return self.gameboard.clear[0] + FLASH_SECONDS

    def next_move(self) -> float:
        return self.autoplay.next_move(GAME_OVER_SECONDS if self.gameboard.gameover else 0)

    def turn(self) -> tuple[int, int]:
        return self.gameboard.moves, self.gameboard.tile_count

    def own_key(self, event: pygame.event.Event) -> bool:
        """Act on a key of the window's own, and say whether it was one."""
        board = self.gameboard
        if self.human:
            if event.key != pygame.K_h:
                return False
            if self.valuer and not board.gameover:
                values = board.values(self.valuer)
                board.fn_move(*max(values, key=values.get))
                self.hinted_turn = self.turn()
        elif event.key == pygame.K_v:
            self.show_values = not self.show_values
        else:
            return self.autoplay.take(event)
        return True

    def scene(self) -> Scene:
        board = self.gameboard
        self.flashing = time.monotonic() < self.flash_ends()
        with_values = self.show_values or self.hinted_turn == self.turn()
        scene = board.scene(self.valuer if with_values else None, self.flashing)
        if self.human:
            scene.keys = HUMAN_KEYS | ({"H": "best move"} if self.valuer else {})
            scene.note = [f"Perfect play averages {self.optimum:.1f}"] if self.valuer else []
        else:
            scene.keys = WATCH_KEYS | ({"V": "values on / off"} if self.valuer else {})
            scene.note = [str(self.autoplay)]
        if scene.banner:
            scene.banner.append("Esc starts a new game")
        return scene
