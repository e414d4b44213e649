"""The window, the plots and the report."""
