# Findings name a line only if the program has line tables. A build that asks for more keeps its own.
string(TOUPPER "${CMAKE_BUILD_TYPE}" _kokkoscope_build_type)
if(NOT " ${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${_kokkoscope_build_type}}" MATCHES " -g")
  set_property(TARGET Kokkos::kokkoscore APPEND PROPERTY INTERFACE_COMPILE_OPTIONS $<$<COMPILE_LANGUAGE:CXX>:-g1>)
endif()
