# The flags that a program needs on the fake GPU. This file is installed beside the sanitizer's runtime.
option(KOKKOSCOPE_SANITIZE "Instrument the program, so that it checks itself on the fake GPU" %DEFAULT%)

# Findings name a line only if the program has line tables. A build that asks for more keeps its own.
set(KOKKOSCOPE_COMPILE_OPTIONS "")
string(TOUPPER "${CMAKE_BUILD_TYPE}" _kokkoscope_build_type)
if(NOT " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${_kokkoscope_build_type}}" MATCHES " -g")
  list(APPEND KOKKOSCOPE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-g1>")
endif()

# The runtime is linked even without instrumentation, since it gives a refused launch its line.
set(KOKKOSCOPE_LINK_FLAGS "-L\"${CMAKE_CURRENT_LIST_DIR}\"" "-Wl,-rpath,\"${CMAKE_CURRENT_LIST_DIR}\""
  -Wl,--push-state,--no-as-needed,-lkp_sanitizer,--pop-state)

if(KOKKOSCOPE_SANITIZE)
  list(APPEND KOKKOSCOPE_COMPILE_OPTIONS
    "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-specs=${CMAKE_CURRENT_LIST_DIR}/gcc.specs>"
    "$<$<AND:$<COMPILE_LANG_AND_ID:CXX,GNU>,$<VERSION_GREATER_EQUAL:$<CXX_COMPILER_VERSION>,11>>:%NEW_GCC_FLAG%>"
    "$<$<COMPILE_LANG_AND_ID:CXX,Clang,IntelLLVM>:SHELL:%CLANG_FLAGS%>")
  list(APPEND KOKKOSCOPE_LINK_FLAGS "%WRAP_FLAG%")
endif()
if(KOKKOSCOPE_POSE_AS_SYCL)
  list(APPEND KOKKOSCOPE_COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-DKOKKOSCOPE_POSE_AS_SYCL>")
endif()

set(KOKKOSCOPE_TESTS_SCRIPT "${CMAKE_CURRENT_LIST_DIR}/Tests.cmake")
function(_kokkoscope_watch_tests folder)
  get_property(scripts DIRECTORY "${folder}" PROPERTY TEST_INCLUDE_FILES)
  list(REMOVE_ITEM scripts "${KOKKOSCOPE_TESTS_SCRIPT}")
  set_property(DIRECTORY "${folder}" PROPERTY TEST_INCLUDE_FILES "${KOKKOSCOPE_TESTS_SCRIPT}" ${scripts})
endfunction()
_kokkoscope_watch_tests("${CMAKE_SOURCE_DIR}")
