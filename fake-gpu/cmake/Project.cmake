# `kokkoscope cmake` has CMake read this file before each project() call.
#
# A find_package(Kokkos) reaches KokkosConfig.cmake in this folder. A Kokkos that is added as a subdirectory is
# configured as usual, so that the project finds all its variables and targets, and Targets.cmake then empties
# those targets and points them at the fake GPU's Kokkos.
cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

if(NOT COMMAND _kokkoscope_finish)
  include("${CMAKE_CURRENT_LIST_DIR}/FakeKokkos.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/Targets.cmake")
  option(KOKKOSCOPE_POSE_AS_SYCL "Let code that knows GPUs by name take the fake GPU for SYCL" ON)
  set(Kokkos_DIR "${CMAKE_CURRENT_LIST_DIR}" CACHE PATH "The fake GPU's Kokkos" FORCE)
  if(EXISTS "${KOKKOSCOPE_KOKKOS}/CMakeLists.txt")
    set(FETCHCONTENT_SOURCE_DIR_KOKKOS "${KOKKOSCOPE_KOKKOS}")
  endif()
  _kokkoscope_turn_off_options()
  _kokkoscope_find_empty_kokkos(_kokkoscope_empty_kokkos)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _kokkoscope_finish)
endif()

if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/core/src/Kokkos_Core.hpp")
  _kokkoscope_turn_off_options()
  cmake_language(DEFER CALL _kokkoscope_adopt_subdirectory)
endif()

cmake_policy(POP)

if(_kokkoscope_empty_kokkos AND NOT COMMAND _add_subdirectory)
  include("${CMAKE_CURRENT_LIST_DIR}/Submodule.cmake")
endif()
