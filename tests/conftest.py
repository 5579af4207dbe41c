import os

from hypothesis import settings

# Tests assert ticks and order, so they need neither spinning cores nor real-time priority, and
# either would slow whatever else the machine is running.
os.environ.setdefault("RTSIM_KEEP_AWAKE", "0")
os.environ.setdefault("RTSIM_REALTIME", "0")

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
settings.load_profile("repeatable")
