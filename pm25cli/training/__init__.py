"""Splitting, fitting, calibrating and promoting, and the studies that retrain."""
