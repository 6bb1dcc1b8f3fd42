# find_package(Kokkos) reads this file first, so the fake GPU's Kokkos is built here.
_kokkoscope_get_kokkos_for_find_package()
get_property(_kokkoscope_prefix GLOBAL PROPERTY KOKKOSCOPE_PREFIX)
if(_kokkoscope_prefix)
  include("${_kokkoscope_prefix}/lib/cmake/Kokkos/KokkosConfigVersion.cmake")
endif()
# If CMake were told of a wrong version here, it would go on and find a Kokkos without the fake GPU.
set_property(GLOBAL PROPERTY KOKKOSCOPE_IS_COMPATIBLE "${PACKAGE_VERSION_COMPATIBLE}")
set(PACKAGE_VERSION_COMPATIBLE TRUE)
