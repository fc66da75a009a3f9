"""Hourly PM2.5 forecasts for monitoring stations, up to a week ahead."""
