"""The window on an agent that is learning. It sets the pace of the training, and nothing else."""

import time
from pathlib import Path

import numpy as np

from tetrislab.game.rules import placements_of
from tetrislab.planning.agreement import departure
from tetrislab.planning.solver import optimal_return
from tetrislab.runs.observing import trained_and_target
from tetrislab.runs.session import train_to_end
from tetrislab.runs.stepping import Step, one_move
from tetrislab.runs.summary import moving_average
from tetrislab.runs.training import Training
from tetrislab.saving.runfile import WINDOW_CLOSED, Run
from tetrislab.views.drawing import ACCENT, BACKGROUND, DIM, TEXT, Painter, Rect, pygame, write
from tetrislab.views.explaining import Line, draw_curve, move_in_words
from tetrislab.views.scene import FREE, PLAIN, Piece, Scene, by_orientation
from tetrislab.views.screen import Autoplay, close_screen, open_screen

SIZE, PANEL = (1216, 672), 850
JUMPS = {pygame.K_1: 10, pygame.K_2: 100, pygame.K_3: 1000, pygame.K_4: 10_000}  # episodes
KEYS = [
    "Space: one move     A: autoplay     + / -: faster / slower     Esc: pause",
    "1, 2, 3, 4: jump 10, 100, 1,000, 10,000 episodes     Enter: to the end",
]


class LiveWindow:
    """Closing it adds to `stops`, as Ctrl-C does."""

    def __init__(self, training: Training, stops: list[int]) -> None:
        self.training, self.stops, self.board = training, stops, training.board
        params = self.params = training.params
        self.screen = open_screen(SIZE, f"Tetris {params.task}: learning", pygame.RESIZABLE)
        orientations = max(map(len, self.board.tiles))
        self.painter = Painter(params.N_row, params.N_col, params.tile_size, orientations, 40)
        self.canvas = pygame.Surface((self.painter.area.right + PANEL, 700))
        self.optimum = None if departure(params.game) else optimal_return(params.game)
        self.autoplay = Autoplay()
        self.move_asked = False
        self.jump_to = 0  # an episode
        self.step: Step | None = None  # the latest move, unless a jump came after it
        self.drawn = 0.0  # when
        self.reveal = 0.0  # when the values in the grid change from the old ones to the new
        self.target_weights = b""
        self.renewals: list[int] = []  # the episodes in which those changed

    @property
    def jumping(self) -> bool:
        return self.training.episode < self.jump_to and not self.training.finished

    def advance(self, until: float) -> None:
        """In place of `Training.advance`."""
        self.wait()
        episode = self.training.episode
        if self.jumping:
            self.step = None
            if time.monotonic() > self.drawn + 0.2:
                self.draw()
            self.training.advance(min(until, self.jump_to))
        elif not self.stops:
            self.training.advance(play=self.play_game)
        self.note_renewal(episode)

    def play_game(self) -> None:
        """Move by move. After a jump or a stop is asked for, the rest goes at full speed."""
        episode = self.training.episode
        while not (self.jumping or self.stops):
            self.move_asked = False
            self.autoplay.last_move = time.monotonic()
            self.step = one_move(self.training)
            self.reveal = 0 if self.autoplay.is_on else time.monotonic() + 0.5
            self.note_renewal(episode)
            if self.training.episode > episode:
                return
            self.wait()
        self.step = None
        self.training.play_game()

    def note_renewal(self, episode: int) -> None:
        if self.params.agent == "dqn" and (names := trained_and_target(self.training.agent)):
            target = getattr(self.training.agent, names[1])
            weights = b"".join(w.numpy(force=True).tobytes() for w in target.parameters())
            if self.target_weights not in (b"", weights):
                self.renewals.append(episode)
            self.target_weights = weights

    def wait(self) -> None:
        """Until there is something to play or, once the training has finished, until closed."""
        is_stale = not self.jumping
        while not self.stops:
            if is_stale or self.drawn < self.reveal < time.monotonic():
                self.draw()
            is_stale = False
            # Keys that come after a Space wait for its move.
            while not self.move_asked and (event := pygame.event.poll()):
                self.take(event)
                is_stale = True
            is_due = self.move_asked or time.monotonic() >= self.autoplay.next_move()
            if self.jumping or (is_due and not self.training.finished):
                return
            self.move_asked = False
            time.sleep(0.01)

    def take(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self.stops.append(WINDOW_CLOSED)
        elif event.type != pygame.KEYDOWN or self.autoplay.take(event):
            return
        elif event.key in (pygame.K_SPACE, pygame.K_DOWN):
            self.move_asked = not self.jumping
        elif event.key in JUMPS:
            self.jump_to = max(self.jump_to, self.training.episode) + JUMPS[event.key]
        elif event.key in (pygame.K_RETURN, pygame.K_KP_ENTER):
            self.jump_to = self.params.episode_count
        elif event.key == pygame.K_ESCAPE:
            self.jump_to, self.autoplay.is_on = 0, False

    def draw(self) -> None:
        """On a canvas, which is then scaled to whatever size the window has been given."""
        canvas, left = self.canvas, self.painter.area.right + 24
        canvas.fill(BACKGROUND)
        self.drawn = time.monotonic()
        for i, (text, colour) in enumerate(self.draw_move()):
            write(canvas, text, 36, colour, topleft=(left, 96 + 38 * i))
        self.draw_progress(left)
        for i, text in enumerate(KEYS):
            write(canvas, text, 27, DIM, topleft=(left, 638 + 27 * i))
        screen = self.screen  # it follows the size of the window
        place = canvas.get_rect().fit(screen.get_rect())
        screen.fill(BACKGROUND)
        screen.blit(pygame.transform.smoothscale(canvas, place.size), place)
        pygame.display.flip()

    def draw_move(self) -> list[Line]:
        """The board before the latest move, with its values. Returns the text for it."""
        step, board = self.step, self.board
        cells = step.position.cells if step else board.board
        scene = Scene(np.where(cells > 0, PLAIN, FREE), board.tile_size, {})
        if step:
            tile, (x, orientation) = step.position.tile, step.placement
            placements = placements_of(board.tiles, board.N_col)[tile]
            scene.piece = Piece(tile, board.tiles[tile][orientation], x, board.N_row)
            scene.shadow, scene.chosen = scene.piece.landed(cells), step.placement
            if (q := step.q_before if self.drawn < self.reveal else step.q_after) is not None:
                values = dict(zip(placements, np.nan_to_num(q), strict=True))
                scene.values = by_orientation(board.tiles[tile], values)
            action = placements.index(step.placement) if step.placement in placements else None
            lines = move_in_words(step, action, self.params, self.training.episode - step.done)
        else:
            is_paused = not (self.jumping or self.training.finished)
            invitation = "Press Space to see the next move and its update."
            lines = [(invitation, TEXT)] if is_paused else []
        self.painter.draw_board(self.canvas, scene)
        self.painter.draw_values(self.canvas, scene)
        return lines

    def draw_progress(self, left: int) -> None:
        training, params, canvas = self.training, self.params, self.canvas
        played = training.episode
        heading = f"{played:,} of {params.episode_count:,} episodes played"
        write(canvas, heading, 44, TEXT, topleft=(left, 18))
        epsilon = params.exploration(played)
        state = "Full speed..." if self.jumping else str(self.autoplay)
        state = "Finished: close the window" if training.finished else state
        facts = (
            f"Return: {self.board.score:,.10g}     Exploration, as set: {epsilon:.3g}     {state}"
        )
        write(canvas, facts, 28, ACCENT, topleft=(left, 58))

        box = Rect(left + 56, 290, PANEL - 104, 190 if len(training.losses) else 330)
        means = moving_average(training.returns[:played])
        title = "Return, mean of the last 100" + (f": {means[-1]:.1f}" if played else "")
        draw_curve(canvas, box, title, means, self.optimum)
        if len(training.losses):
            title = "Loss in each episode"
            if self.renewals:
                title += f". Marks: new target network, last after episode {self.renewals[-1]:,}"
            box = Rect(box.left, 520, box.width, 100)
            draw_curve(canvas, box, title, training.losses[:played], marks=self.renewals)


def train_in_window(training: Training, path: Path | None, stops: list[int]) -> Run:
    """A finished run is saved before the window waits to be closed."""
    try:
        window = LiveWindow(training, stops)
        run = train_to_end(training, path, stops, window.advance)
        window.wait()
    finally:
        close_screen()
    return run
