"""Ray Data and Ray Train jobs. Ray reads these settings when it is imported, so they come first."""

import os

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # listen on loopback
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
