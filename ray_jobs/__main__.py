"""Ray's own command, less its calls to cloud metadata: `python -m ray_jobs start --head`."""

import os
from pathlib import Path
from tempfile import mkdtemp

from ray.scripts.scripts import main

from ray_jobs.cluster import QUIET, TUNING, quiet_api_server

os.environ.update(TUNING | dict(os.environ) | QUIET)
with quiet_api_server(Path(mkdtemp(prefix="rayphrase-"))):  # the server outlives this process
    main()
