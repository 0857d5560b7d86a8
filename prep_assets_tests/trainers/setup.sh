#!/usr/bin/env bash
# Builds the trainers' own environment in DIR. They cannot share prep's: transformers refuses tokenizers 1.0.
set -euo pipefail
folder=${1:?usage: setup.sh DIR}

# An environment that this very script finished is kept.
cmp -s "$0" "$folder/built-by.sh" && exit 0

"${PYTHON:-python3}" -m venv "$folder"
pip=("$folder/bin/python" -m pip --disable-pip-version-check --no-input --quiet)
# torch goes first and is named again, so that no other package pulls in a different build.
"${pip[@]}" install torch==2.13.0
"${pip[@]}" install --no-compile torch==2.13.0 llamafactory==0.9.5 megatron-core==0.16.1

# PyPI's torchvision and torchaudio do not load beside a CPU build of torch. Text needs neither, but
# LLaMA-Factory imports torchaudio whatever it trains, so an empty module stands in.
"${pip[@]}" uninstall --yes torchvision torchaudio
"$folder/bin/python" -c 'import pathlib, sysconfig; pathlib.Path(sysconfig.get_path("purelib"), "torchaudio.py").touch()'

cp "$0" "$folder/built-by.sh"
