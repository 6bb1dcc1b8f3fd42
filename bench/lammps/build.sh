#!/usr/bin/env bash
# Builds LAMMPS on a fake-GPU Kokkos with MPI, in FOLDER.
# The source is LAMMPS_SOURCE, or else Debian's package of 4 Feb 2025.
# The instrumented build goes to FOLDER/checked, and the one without to FOLDER/plain.
# Usage: build.sh FOLDER KOKKOS_PREFIX MPI_PREFIX checked|plain
set -euo pipefail

here=$(dirname "$(realpath "$0")")
kokkos=$(realpath "$2")
mpi=$(realpath "$3")
build=$4
sanitize=ON
[ "$build" = checked ] || sanitize=OFF
mkdir -p "$1"
cd "$1"

download() {
  mkdir -p lists/partial cache
  # shellcheck disable=SC2016 # apt expands it
  archive=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | awk '!/security/ && !found++')
  echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $archive trixie main" >sources.list
  for task in update "source --tar-only --download-only lammps"; do
    # shellcheck disable=SC2086 # a task is several words
    apt-get -qq -o Dir::Etc::SourceList="$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null \
      -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD/cache" $task
  done
  mkdir whole
  tar -xf lammps_20250204*.orig.tar.xz -C whole --strip-components=1 --no-same-owner
}

if [ ! -d source ]; then
  [ -n "${LAMMPS_SOURCE:-}" ] || download
  mkdir source
  cp -R "${LAMMPS_SOURCE:-whole}"/{src,cmake,doc,potentials} source
  rm -rf whole
  # Styles that no input uses are left out, which saves an hour. No file is changed.
  used='pair(_(lj_cut|eam|tersoff|lj_charmm_coul_long))?|bond_(fene|harmonic)|angle_(charmm|harmonic)|pppm'
  used+='|fix_(nve|nh|npt|nvt|langevin|shake|setforce|momentum|property_atom|minimize)|compute_temp'
  for file in source/src/{KOKKOS,MANYBODY,MOLECULE,KSPACE,RIGID}/{pair,bond,angle,dihedral,improper,fix,compute,pppm,ewald,msm}*; do
    [[ ${file##*/} =~ ^($used)(_kokkos)?\.(h|cpp)$ ]] || rm -f "$file"
  done
fi

# In a shared library every call of a function can be intercepted, and without tail calls each has its own caller.
cmake --log-level=WARNING -G Ninja -S source/cmake -B "$build" -DCMAKE_BUILD_TYPE=Release -DKOKKOSCOPE_SANITIZE=$sanitize \
  -DPKG_KOKKOS=ON -DEXTERNAL_KOKKOS=ON -DKokkos_ROOT="$kokkos" -DCMAKE_CXX_FLAGS=-DKOKKOSCOPE_POSE_AS_SYCL \
  -DCMAKE_CXX_FLAGS_RELEASE="-O2 -g1 -DNDEBUG -fno-optimize-sibling-calls" -DBUILD_SHARED_LIBS=ON \
  -DPKG_MANYBODY=ON -DPKG_MOLECULE=ON -DPKG_KSPACE=ON -DPKG_RIGID=ON -DBUILD_OMP=OFF \
  -DBUILD_MPI=ON -DMPI_CXX_COMPILER="$mpi/bin/mpicxx" -DWITH_JPEG=OFF -DWITH_PNG=OFF
cmake --build "$build" --target lmp --parallel "${JOBS:-$(nproc)}"
c++ -O2 -shared -fPIC "$here/drop_call.cpp" -o "$build/libdrop_call.so"
