"""Studies that retrain: the papers' protocols, the sweep over r and the sensitivity to weather."""
