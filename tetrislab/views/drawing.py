"""Draws a Scene with pygame. It needs no display."""

import os
from functools import cache

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")

import numpy as np
import pygame
import pygame.freetype
from pygame import Color, Rect, Surface

from tetrislab.views.scene import FREE, Piece, Scene

BACKGROUND, WELL, GRID = Color("#151824"), Color("#0c0e16"), Color("#252a3d")
TEXT, DIM, ACCENT, DANGER = Color("#eef1f8"), Color("#939bb4"), Color("#ffd166"), Color("#ef5b6b")
WORST, BEST = Color("#4a2633"), Color("#1f8a62")
TILES = ["#45c4e6", "#f0707e", "#66cf85", "#5d8bf4", "#f6a04d", "#b584f0", "#f3d35b", "#8791ad"]
MARGIN, PANEL = 28, 270


@cache
def font() -> pygame.freetype.Font:
    """pygame.font spaces the letters of this same typeface unevenly."""
    pygame.freetype.init()
    typeface = pygame.freetype.Font(None)
    typeface.pad = True  # every line is equally high
    return typeface


def write(surface: Surface, text: str, size: int, colour: Color, **anchor: tuple[int, int]) -> None:
    image, _ = font().render(text, colour, size=round(0.68 * size))
    surface.blit(image, image.get_rect(**anchor))


class Painter:
    """Lays out one size of board, with room under it for `value_rows` rows of values."""

    def __init__(
        self, n_row: int, n_col: int, headroom: int, value_rows: int = 0, row_height: int = 26
    ) -> None:
        self.n_row, self.n_col, self.row_height = n_row, n_col, row_height
        below = value_rows * row_height + 36 if value_rows else 0
        self.cell = min(76, (640 - below) // (n_row + headroom), 720 // n_col)
        self.value_width = max(self.cell, min(42, 720 // n_col))
        width = max(300, n_col * self.value_width + 60)
        height = (n_row + headroom) * self.cell + below
        self.size = width + PANEL + 2 * MARGIN, max(height, 440) + 2 * MARGIN
        self.area = Rect(MARGIN // 2, MARGIN, width, max(height, 440))
        self.well = Rect(0, 0, n_col * self.cell, n_row * self.cell)
        self.well.midtop = self.area.centerx, self.area.centery - height // 2 + headroom * self.cell

    def draw(self, surface: Surface, scene: Scene) -> None:
        surface.fill(BACKGROUND)
        self.draw_board(surface, scene)
        self.draw_values(surface, scene)
        self.draw_panel(surface, scene)
        if scene.banner:
            self.draw_banner(surface, scene.banner)

    def square(self, row: int, column: int) -> Rect:
        corner = self.well.left + column * self.cell, self.well.bottom - (row + 1) * self.cell
        return Rect(corner, (self.cell, self.cell)).inflate(-2, -2)

    def block(self, surface: Surface, row: int, column: int, colour: Color) -> None:
        square, radius = self.square(row, column), self.cell // 8
        pygame.draw.rect(surface, colour.lerp(WELL, 0.25), square, border_radius=radius)
        face = square.inflate(-self.cell // 6, -self.cell // 6)
        pygame.draw.rect(surface, colour, face, border_radius=radius)

    def draw_board(self, surface: Surface, scene: Scene) -> None:
        pygame.draw.rect(surface, GRID, self.well.inflate(8, 8), border_radius=6)
        for row in range(self.n_row):
            for column in range(self.n_col):
                pygame.draw.rect(surface, WELL, self.square(row, column), border_radius=2)
                if (tile := scene.colours[row, column]) != FREE:
                    colour = TEXT if row in scene.flashing else Color(TILES[tile])
                    self.block(surface, row, column, colour)
        if scene.shadow:
            cells = scene.shadow.cells(self.n_col)
            loses = any(row >= self.n_row for row, _ in cells)
            colour = DANGER if loses else Color(TILES[scene.shadow.tile])
            for row, column in cells:
                square, radius = self.square(row, column), self.cell // 8
                pygame.draw.rect(surface, colour.lerp(WELL, 0.85), square, border_radius=radius)
                pygame.draw.rect(surface, colour, square, 2, border_radius=radius)
        if scene.piece:
            for row, column in scene.piece.cells(self.n_col):
                self.block(surface, row, column, Color(TILES[scene.piece.tile]))

    def draw_values(self, surface: Surface, scene: Scene) -> None:
        everything = [value for _, values in scene.values for value in values]
        if not everything:
            return
        low, span = min(everything), max(everything) - min(everything)
        left, top = self.well.centerx - self.n_col * self.value_width // 2, self.well.bottom + 36
        caption = "value by left column and orientation"
        size = max(19, min(3 * self.row_height // 4, 2 * self.value_width // 5))  # of the text
        write(surface, caption, min(size, 24), DIM, midbottom=(self.well.centerx, top - 6))
        for orientation, (shape, values) in enumerate(scene.values):
            y = top + orientation * self.row_height
            for row, column in Piece(0, shape, 0, 0).cells(len(shape)):
                surface.fill(DIM, (left - 28 + 6 * column, y + 17 - 6 * row, 5, 5))
            for x, value in enumerate(values):
                box = Rect(
                    left + x * self.value_width + 1, y, self.value_width - 2, self.row_height - 2
                )
                colour = WORST.lerp(BEST, ((value - low) / span) ** 2 if span else 0.5)
                pygame.draw.rect(surface, colour, box, border_radius=4)
                if (x, orientation) == scene.chosen:
                    pygame.draw.rect(surface, ACCENT, box, 2, border_radius=4)
                if box.width >= 36:  # on a very wide board, colour alone must do
                    text = f"{value:.0f}" if abs(value) >= 99.95 else f"{value:.1f}"
                    text = f"{value:.2f}" if 0 < abs(value) < 1 else text
                    write(surface, text, size, TEXT, center=box.center)

    def draw_panel(self, surface: Surface, scene: Scene) -> None:
        x, y = self.area.right + MARGIN, MARGIN
        for name, value in scene.numbers.items():
            write(surface, name.upper(), 19, DIM, topleft=(x, y))
            write(surface, value, 46, TEXT, topleft=(x, y + 17))
            y += 64
        for i, line in enumerate(scene.note):
            write(surface, line, 22, ACCENT, topleft=(x, y + 22 * i))
        for i, (key, effect) in enumerate(reversed(scene.keys.items())):
            y = self.area.bottom - 23 * i
            write(surface, key, 21, TEXT, bottomleft=(x, y))
            write(surface, effect, 21, DIM, bottomleft=(x + 112, y))

    def draw_banner(self, surface: Surface, lines: list[str]) -> None:
        card = Surface((self.area.width, 50 + 26 * len(lines)), pygame.SRCALPHA)
        pygame.draw.rect(card, (*BACKGROUND[:3], 235), card.get_rect(), border_radius=10)
        pygame.draw.rect(card, ACCENT, card.get_rect(), 2, border_radius=10)
        middle = card.get_width() // 2
        write(card, lines[0], 42, ACCENT, midtop=(middle, 16))
        for i, line in enumerate(lines[1:]):
            write(card, line, 22, TEXT, midtop=(middle, 58 + 26 * i))
        surface.blit(card, card.get_rect(midbottom=self.area.move(0, 18).midbottom))


def as_pixels(scene: Scene, value_rows: int = 0) -> np.ndarray:
    """The picture as an array of (row, column, RGB)."""
    n_row, n_col = scene.colours.shape
    painter = Painter(n_row, n_col, scene.headroom, value_rows)
    surface = Surface(painter.size)
    painter.draw(surface, scene)
    return pygame.surfarray.array3d(surface).swapaxes(0, 1)
