"""Self-contained HTML pages: the forecast's, and an evaluation's."""
