# This file is read only for a project whose Kokkos folder is empty, as a submodule is in an archive.
# The file sets no policies, since a macro passes those of its definition on to each subdirectory.
macro(add_subdirectory)
  get_filename_component(_kokkoscope_folder "${ARGV0}" ABSOLUTE)
  if(NOT _kokkoscope_folder MATCHES "[Kk]okkos$" OR EXISTS "${_kokkoscope_folder}/CMakeLists.txt")
    _add_subdirectory(${ARGV})
  elseif(EXISTS "${KOKKOSCOPE_KOKKOS}/CMakeLists.txt")
    _add_subdirectory("${KOKKOSCOPE_KOKKOS}" "${CMAKE_BINARY_DIR}/_kokkos")
  else()
    get_property(_kokkoscope_request GLOBAL PROPERTY KOKKOSCOPE_ASK_FOR_SOURCE)
    message(FATAL_ERROR "${_kokkoscope_folder} is empty, which `git submodule update --init` may mend. ${_kokkoscope_request}")
  endif()
endmacro()
