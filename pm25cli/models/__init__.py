"""Models that fit to windows, predict from windows, save and load."""
