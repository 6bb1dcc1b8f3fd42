# Leads find_package(Kokkos) to the fake GPU's Kokkos. Without one, the project may fall back on a copy of its own.
get_property(_kokkoscope_prefix GLOBAL PROPERTY KOKKOSCOPE_PREFIX)
get_property(_kokkoscope_is_compatible GLOBAL PROPERTY KOKKOSCOPE_IS_COMPATIBLE)
if(NOT _kokkoscope_prefix)
  set(Kokkos_FOUND FALSE)
  get_property(Kokkos_NOT_FOUND_MESSAGE GLOBAL PROPERTY KOKKOSCOPE_ASK_FOR_SOURCE)
elseif(Kokkos_FIND_VERSION AND NOT _kokkoscope_is_compatible)
  set(Kokkos_FOUND FALSE)
  set(Kokkos_NOT_FOUND_MESSAGE "The project asks for Kokkos ${Kokkos_FIND_VERSION}, and the source is of "
    "${Kokkos_VERSION}. Name another with: kokkoscope cmake --kokkos SOURCE ...")
  string(REPLACE ";" "" Kokkos_NOT_FOUND_MESSAGE "${Kokkos_NOT_FOUND_MESSAGE}")
else()
  # A library records this folder in its own package.
  set(Kokkos_DIR "${_kokkoscope_prefix}/lib/cmake/Kokkos")
  include("${Kokkos_DIR}/KokkosConfig.cmake")
endif()
