#!/usr/bin/env bash
# Runs the compiler's tests on an emulated 64-bit ARM processor, so that NEON is run.
# Debian's packages and the wheels are only unpacked, into a temporary folder.
set -euo pipefail
cd "$(dirname "$0")/.."

if [ "$(uname -m)" != x86_64 ] || ! grep -qs '^ID=debian' /etc/os-release; then
    echo "skipped: this needs Debian on x86-64"
    exit
fi

work=${ARM_WORK:-$(mktemp -d)}  # name a folder to keep the set-up for the next run
[ -n "${ARM_WORK:-}" ] || trap 'rm -rf "$work"' EXIT
root="$work/root"

# Unpacks packages of one architecture, through an apt state of their own.
unpack() {
    local state="$work/apt-$1"
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    local apt=(apt-get -qq -o "APT::Architecture=$1" -o "APT::Architectures=$1"
        -o "Dir::State=$state" -o "Dir::State::status=$state/status"
        -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
    "${apt[@]}" update
    "${apt[@]}" install --yes --download-only --no-install-recommends "${@:2}"
    for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
}

python_on_arm() {
    "$root/usr/bin/qemu-aarch64-static" -cpu neoverse-n1 -L "$root" "$root/usr/bin/python3" "$@"
}

if [ ! -d "$work/site" ]; then
    unpack amd64 qemu-user-static
    unpack arm64 python3 libstdc++6
    version=$(python_on_arm -c 'import sys; print(*sys.version_info[:2], sep=".")')
    uv pip install --quiet --target "$work/site" --python-version "$version" \
        --python-platform aarch64-manylinux_2_28 --only-binary :all: \
        --editable . pytest
fi

export PYTHONPATH="$PWD:$work/site" NUMBA_CACHE_DIR="$work/code" NUMBA_CPU_NAME=neoverse-n1
HOST_PYTHON=$(command -v python)
export HOST_PYTHON OPENBLAS_NUM_THREADS=1
python_on_arm -c 'from opwright.runtime.jit.processor import processor
assert processor().triple.startswith("aarch64"), processor()'
# Left out: tests that start another Python, which cannot be emulated without root.
python_on_arm -m pytest -q -p no:cacheprovider -p checks.host_llvm -m "not slow" \
    tests/jit/test_{loops,safety,accuracy}.py \
    tests/jit/test_lowerings.py::test_{winograd_at_the_edges,the_gradients_of_pools} \
    tests/jit/test_sizes.py::test_{a_convolutional_network_is,volumes_are}_traced_once \
    -k "not (damaged_cache or subnormals or other_processors or forked)" "$@"
