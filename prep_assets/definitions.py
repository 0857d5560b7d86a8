"""What workspace.yaml loads: the project in $PREP_PROJECT, else this folder's, else the sample in data/."""

import os
from pathlib import Path

from prep_assets.orchestration.definitions import standalone_definitions

defs = standalone_definitions(
    os.environ.get("PREP_PROJECT") or ("." if Path("prep.yaml").exists() else "data")
)
