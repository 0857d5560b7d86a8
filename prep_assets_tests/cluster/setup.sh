#!/usr/bin/env bash
# Installs SeaweedFS, the S3 server that the tests run against, in DIR.
set -euo pipefail
folder=${1:?usage: setup.sh DIR}

[ -x "$folder/bin/weed" ] && exit 0
if ! command -v micromamba > /dev/null; then
    echo "The cluster tests install SeaweedFS from conda-forge with micromamba, which is not on the PATH." >&2
    echo "Install micromamba, or put SeaweedFS's own program at $folder/bin/weed." >&2
    exit 1
fi
# micromamba takes a prefix without a slash for the name of an environment.
[[ $folder == /* ]] || folder=$PWD/$folder
micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge seaweedfs
