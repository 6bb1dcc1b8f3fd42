# This part of Kokkos's CMake package gives the fake GPU's flags to whatever links Kokkos.
get_filename_component(_kokkoscope_folder "${CMAKE_CURRENT_LIST_DIR}/../../../lib/kokkoscope" ABSOLUTE)
include("${_kokkoscope_folder}/Flags.cmake")
if(KOKKOSCOPE_POSE_AS_SYCL)
  set(Kokkos_ENABLE_SYCL ON)
  list(APPEND Kokkos_DEVICES SYCL)
endif()

get_target_property(_kokkoscope_has_flags Kokkos::kokkoscore KOKKOSCOPE_FAKE_GPU)
if(NOT _kokkoscope_has_flags)
  set_property(TARGET Kokkos::kokkoscore PROPERTY KOKKOSCOPE_FAKE_GPU ON)
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_COMPILE_OPTIONS ${KOKKOSCOPE_COMPILE_OPTIONS})
  # An older project does not pass link options on through a static library, but it does pass libraries.
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_LINK_LIBRARIES ${KOKKOSCOPE_LINK_FLAGS})
  if(NOT Kokkos_FIND_QUIETLY)
    message(STATUS "Kokkos's default execution space is Kokkoscope's fake GPU")
  endif()
endif()
