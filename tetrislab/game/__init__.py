"""Tiles and rules: the one implementation that everything else calls."""
