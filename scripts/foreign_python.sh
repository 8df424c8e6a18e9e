#!/bin/bash
# Run Python as another machine would, with this checkout's nablab:
#   bash scripts/foreign_python.sh windows|arm ARGUMENTS
# The first call sets it up. That needs Debian on x86-64, and micromamba.
set -eu

machine=$1
shift
checkout=$(cd "$(dirname "$0")/.." && pwd)
folder=${FOREIGN_PYTHONS:-$checkout/.venv/foreign}/$machine

case $machine in
  windows)
    programs="wine wine64 binutils-mingw-w64-x86-64"
    platform=win-64 wheels=x86_64-pc-windows-msvc site=Lib/site-packages
    # Microsoft's C library, which comes with Python, takes the place of Wine's.
    export WINEPREFIX="$folder/wine" WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree,mshtml="
    ;;
  arm)
    programs="qemu-user-static libc6-arm64-cross libstdc++6-arm64-cross libgcc-s1-arm64-cross"
    platform=linux-aarch64 wheels=aarch64-manylinux_2_28 site=lib/python3.12/site-packages
    ;;
  *) echo "The machine must be windows or arm, not $machine." >&2 && exit 2 ;;
esac

install_programs() {
  for program in $programs; do
    dpkg-query --show --showformat '${Status}' "$program" 2>/dev/null | grep -q 'ok installed' && continue
    [ "$(id -u)" = 0 ] || { echo "First run: sudo apt-get install $programs" && exit 1; }
    apt-get update
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends $programs
  done
}

install_python() {
  command -v micromamba >/dev/null || { echo "Install micromamba, which fetches Python." && exit 1; }
  create="micromamba create --yes --quiet --override-channels --channel conda-forge"
  [ -d "$folder/../tools" ] || $create --prefix "$folder/../tools" uv
  # 3.12 is the last whose clocks are coarse on Windows.
  [ -d "$folder/python" ] || $create --prefix "$folder/python" --platform $platform python=3.12
  "$folder/../tools/bin/uv" pip install --quiet --native-tls --only-binary :all: \
    --target "$folder/python/$site" --python-platform $wheels --python-version 3.12 \
    --requirements "$checkout/pyproject.toml"
  # nablab runs from the checkout, but asks its installation for its version.
  mkdir -p "$folder/python/$site/nablab-0.dist-info"
  sed -n 's/^version = "\(.*\)"/Name: nablab\nVersion: \1/p' "$checkout/pyproject.toml" \
    >"$folder/python/$site/nablab-0.dist-info/METADATA"
}

prepare_wine() {
  winecfg -v win10
  rm -f "$folder/python/DLLs/_wmi.pyd" # Wine 8 can't answer its queries
  # Wheels written in Rust take random numbers from a library that Wine 8 lacks.
  printf 'LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$folder/random.def"
  x86_64-w64-mingw32-ld --shared --entry 0 "$folder/random.def" -o "$folder/python/bcryptprimitives.dll"
}

if ! cmp -s "$checkout/pyproject.toml" "$folder/installed.toml"; then
  {
    echo "Setting up Python for $machine in $folder"
    mkdir -p "$folder"
    install_programs
    install_python
    if [ "$machine" = windows ]; then prepare_wine; fi
    cp "$checkout/pyproject.toml" "$folder/installed.toml"
  } >&2
fi

unset PYTHONDONTWRITEBYTECODE # compiling every import takes minutes here
export NABLAB_CACHE="$folder/kernels" PYTHONPATH="$checkout/backend"
if [ "$machine" = windows ]; then
  export WINEPATH="$folder/python/Library/bin"
  exec wine "$folder/python/python.exe" "$@" > >(cat) 2>&1 </dev/null # it can't write to a file
fi
# qemu shows the host's features. Apple's processors report none, so this stands in for them too.
export NUMBA_CPU_NAME=cortex-a72 NUMBA_CPU_FEATURES=
exec qemu-aarch64-static -cpu cortex-a72 -L /usr/aarch64-linux-gnu "$folder/python/bin/python3.12" "$@"
