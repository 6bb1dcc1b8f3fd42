# find_package(Kokkoscope) gives the target Kokkoscope::tools: libkokkoscope.a and its header.
include(CMakeFindDependencyMacro)
find_dependency(Threads)

if(NOT TARGET Kokkoscope::tools)
  get_filename_component(_kokkoscope_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(Kokkoscope::tools STATIC IMPORTED)
  set_target_properties(Kokkoscope::tools PROPERTIES
    IMPORTED_LOCATION "${_kokkoscope_prefix}/lib/libkokkoscope.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_kokkoscope_prefix}/include"
    INTERFACE_LINK_LIBRARIES "Threads::Threads;${CMAKE_DL_LIBS};rt;m"
    # The archive holds all of Rust's standard library.
    INTERFACE_LINK_OPTIONS "$<HOST_LINK:LINKER:--gc-sections>")
  unset(_kokkoscope_prefix)
endif()
