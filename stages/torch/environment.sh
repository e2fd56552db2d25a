# Sourced by `install` and `check`. Finds or fetches libtorch, and enters this workspace.
# shellcheck shell=sh

torch_version=2.11.0
own_packages=${XDG_DATA_HOME:-$HOME/.local/share}/termflow/torch-$torch_version

fail() {
    printf 'error: %s\n  hint: %s\n' "$1" "$2" >&2
    exit 1
}

# tch is generated from libtorch 2.9, and compiles unchanged against 2.11. src/operator.rs calls
# operators with the arguments that they have in 2.11.
is_compatible() {
    header=$1/include/torch/headeronly/version.h
    [ -f "$header" ] || header=$1/include/torch/csrc/api/include/torch/version.h
    grep -qsE '^#define TORCH_VERSION_MAJOR 2$' "$header" &&
        grep -qE '^#define TORCH_VERSION_MINOR 11$' "$header"
}

python_torch() {
    python3 -c 'import importlib.util as u; print(*u.find_spec("torch").submodule_search_locations)' \
        2>/dev/null
}

fetch_torch() {
    echo "Fetching torch $torch_version into $own_packages (about 5 GB with CUDA)" >&2
    partial=$own_packages.partial.$$
    trap 'rm -rf "$partial"' EXIT
    trap 'exit 130' INT TERM
    if python3 -m pip --version >/dev/null 2>&1; then pip="python3 -m pip"; else pip=pip; fi
    $pip install --no-compile --target "$partial" "torch==$torch_version" >&2 ||
        fail "pip could not fetch torch $torch_version" \
            "install Python 3.10 or later with pip, or set LIBTORCH to a libtorch 2.11"
    rm -rf "$own_packages"
    mv "$partial" "$own_packages"
}

if [ -n "${LIBTORCH:-}" ]; then
    is_compatible "$LIBTORCH" ||
        fail "LIBTORCH ($LIBTORCH) is not a libtorch 2.11" \
            "name the folder that holds its include/ and lib/, or unset LIBTORCH to fetch one"
elif is_compatible "$own_packages/torch"; then
    LIBTORCH=$own_packages/torch
elif ! { LIBTORCH=$(python_torch) && is_compatible "$LIBTORCH"; }; then
    fetch_torch
    LIBTORCH=$own_packages/torch
fi
# One spelling of the path, since another would rebuild the bindings.
LIBTORCH=$(CDPATH='' cd -- "$LIBTORCH" && pwd -P)
export LIBTORCH LIBTORCH_BYPASS_VERSION_CHECK=1
echo "Using the libtorch in $LIBTORCH" >&2

# A folder of its own inside the main target folder, so that neither build waits for the other.
workspace=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
metadata=$(cargo metadata --no-deps --format-version 1 --manifest-path "$workspace/../../Cargo.toml")
CARGO_TARGET_DIR=$(printf '%s' "$metadata" | sed 's/.*"target_directory":"\([^"]*\)".*/\1/')/torch
export CARGO_TARGET_DIR
cd "$workspace" || exit
