"""One module for each command or group, found by its `app`. Heavy imports wait inside the functions."""
