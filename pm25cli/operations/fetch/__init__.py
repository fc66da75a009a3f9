"""Fetching from each service into the store.

Every fetcher is `fetch_...(workspace, period=None, deadline=None, *, routine=False) -> FetchReport`. With
no period it fills what is missing back to `history_start`, newest first. The deadline is in seconds. A
service's failure is reported, never raised. `routine` is for a scheduler: nothing is asked twice in one
clock hour, a hole in old history is tried once a day and is no failure, and without a key ERA5 is
skipped.
"""
