"""Real trainers, which run in the environment that setup.sh builds and $PREP_TRAINERS_VENV names."""

import json
import os
import subprocess
from pathlib import Path

import pytest

_QUIET = {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "HF_DATASETS_OFFLINE": "1",
    "DISABLE_SAFETENSORS_CONVERSION": "1",
    "DISABLE_VERSION_CHECK": "1",
    "DO_NOT_TRACK": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "WANDB_MODE": "disabled",
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


class Trainers:
    def __init__(self, environment, scratch):
        self.programs, self.scratch = environment / "bin", scratch

    def run(self, program, *arguments, folder=None, given=None):
        result = subprocess.run(
            [self.programs / program, *map(str, arguments)],
            cwd=folder or self.scratch,
            env=os.environ | _QUIET | {"HF_DATASETS_CACHE": str(self.scratch / "datasets")},
            input=given,
            capture_output=True,
            encoding="utf-8",
            check=False,
            timeout=900,
        )
        assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-4000:]
        return result

    def read(self, reader, **arguments):
        """What a function of readers.py returns there."""
        result = self.run(
            "python", Path(__file__).with_name("readers.py"), reader, given=json.dumps(arguments, default=str)
        )
        return json.loads(result.stdout.splitlines()[-1])


@pytest.fixture
def trainers(tmp_path):
    environment = Path(os.environ.get("PREP_TRAINERS_VENV", ".venv-trainers")).absolute()
    if not (environment / "bin" / "llamafactory-cli").exists():
        pytest.fail(f"{environment} has no trainers. `make test-trainers` installs them.")
    return Trainers(environment, tmp_path)
