"""Backtests, verification and scores."""
