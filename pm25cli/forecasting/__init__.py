"""Predictions turned into products: intervals, daily means, exceedance, categories."""
