"""The product's vocabulary as types: variables, stations, time, standards, settings, errors."""
