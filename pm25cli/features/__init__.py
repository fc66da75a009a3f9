"""Quality flags, weather brought to stations, the feature store, and windows."""
