"""Whole jobs: setting up, importing, fetching, the cron cycle and status."""
