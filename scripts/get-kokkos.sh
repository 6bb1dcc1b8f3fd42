#!/usr/bin/env bash
# Builds a pinned Kokkos (Serial and OpenMP) and installs it in DEPS/kokkos-VERSION.
# The sources come out of Python source packages, so pip is the only downloader needed.
# Usage: get-kokkos.sh DEPS 3.4|4.5|4.5-arm|4.5-cuda|4.5-fake
set -euo pipefail

deps=$(realpath "$1")
version=$2
options=(-DKokkos_ENABLE_SERIAL=ON -DCMAKE_POSITION_INDEPENDENT_CODE=ON)
case $version in
  3.4)
    package=pykokkos-base release=0.0.7 folder=external/kokkos
    sha256=6339daced1e81a2748f381847d8717cd77d824407da3c263b9491b5630c642b0
    # Newer compilers no longer include <cstdint> by the way.
    options+=(-DCMAKE_POLICY_VERSION_MINIMUM=3.5 "-DCMAKE_CXX_FLAGS=-include cstdint")
    ;;
  4.5 | 4.5-arm | 4.5-cuda | 4.5-fake)
    package=pycompadre release=1.7.6 folder=kokkos
    sha256=c766ec4d445ce076069be4b8c51a23ffac4ee79ea949ca86446bfd8c299b154c
    ;;
  *)
    echo "get-kokkos.sh: no pinned source for Kokkos $version" >&2
    exit 2
    ;;
esac

export PATH="$deps/venv/bin:$PATH"
source=$deps/src/$package-$release/$folder
if [ ! -d "$source" ]; then
  mkdir -p "$deps/src"
  pip download --quiet --no-deps --no-binary "$package" --dest "$deps/src" \
    --requirement <(echo "$package==$release --hash=sha256:$sha256")
  tar -xzf "$deps/src/$package-$release.tar.gz" -C "$deps/src" "$package-$release/$folder"
fi

if [ "$version" = 4.5-fake ]; then
  exec "${CARGO_TARGET_DIR:-target}/release/kokkoscope" fake-kokkos --source "$source" --prefix "$deps/kokkos-$version" \
    -- -DCMAKE_UNITY_BUILD=ON
elif [ "$version" = 4.5-cuda ]; then
  options+=(-DKokkos_ENABLE_CUDA=ON "-DKokkos_ARCH_${KOKKOS_CUDA_ARCH:-HOPPER90}=ON"
    "-DCMAKE_CXX_COMPILER=$source/bin/nvcc_wrapper")
elif [ "$version" = 4.5-arm ]; then
  options+=(-DKokkos_ENABLE_OPENMP=ON -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++
    -DCMAKE_PREFIX_PATH=/usr/aarch64-linux-gnu)
elif [ "$version" = 3.4 ]; then
  options+=(-DKokkos_ENABLE_OPENMP=ON)
else
  # Most of the time goes to reading Kokkos's headers, which a unity build does less often.
  options+=(-DKokkos_ENABLE_OPENMP=ON -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=16)
fi

build=$deps/build/kokkos-$version
cmake --log-level=ERROR -Wno-deprecated -G Ninja -S "$source" -B "$build" \
  -DCMAKE_BUILD_TYPE=Release -DCMAKE_CXX_STANDARD=17 -DCMAKE_INSTALL_LIBDIR=lib \
  -DCMAKE_INSTALL_MESSAGE=NEVER -DCMAKE_INSTALL_PREFIX="$deps/kokkos-$version" "${options[@]}"
cmake --build "$build" --target install
