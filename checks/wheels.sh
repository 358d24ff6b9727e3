#!/usr/bin/env bash
# Every dependency, with those of the site and of images, has a wheel for each system that we name.
set -euo pipefail
cd "$(dirname "$0")/.."

export MACOSX_DEPLOYMENT_TARGET=13.0
for system in aarch64-apple-darwin x86_64-apple-darwin x86_64-pc-windows-msvc \
    aarch64-manylinux_2_28 x86_64-manylinux_2_28; do
    for python in 3.11 3.12 3.13; do
        uv pip compile --quiet pyproject.toml --extra docs --extra images \
            --only-binary :all: --prerelease disallow \
            --python-platform $system --python-version $python >/dev/null
    done
    echo "$system: wheels for Python 3.11 to 3.13"
done
