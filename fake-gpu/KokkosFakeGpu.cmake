# Findings name a line only if the program has line tables. A build that asks for more keeps its own.
string(TOUPPER "${CMAKE_BUILD_TYPE}" _kokkoscope_build_type)
if(NOT " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${_kokkoscope_build_type}}" MATCHES " -g")
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-g1>)
endif()

option(KOKKOSCOPE_SANITIZE "Instrument the program, so that it checks itself on the fake GPU" %DEFAULT%)
get_filename_component(_kokkoscope_folder "${CMAKE_CURRENT_LIST_DIR}/../../../lib/kokkoscope" ABSOLUTE)

# The runtime is linked even without instrumentation, since it gives a refused launch its line. These flags are
# no link options, since an older project does not pass those on through a static library.
set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_LINK_LIBRARIES
  "-L\"${_kokkoscope_folder}\"" "-Wl,-rpath,\"${_kokkoscope_folder}\""
  -Wl,--push-state,--no-as-needed,-lkp_sanitizer,--pop-state)
if(KOKKOSCOPE_SANITIZE)
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-specs=${_kokkoscope_folder}/gcc.specs>"
    "$<$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,11>>:%NEW_GCC_FLAG%>"
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang,IntelLLVM>:SHELL:%CLANG_FLAGS%>")
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_LINK_LIBRARIES "%WRAP_FLAG%")
endif()
