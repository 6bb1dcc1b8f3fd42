# The cases are in a shared library, as the code of many programs is.
cmake_minimum_required(VERSION 3.21)
project(cases CXX)
find_package(Kokkos REQUIRED)
add_library(cases_library SHARED cases.cpp)
target_link_libraries(cases_library PRIVATE Kokkos::kokkos ${CMAKE_DL_LIBS})
file(WRITE ${CMAKE_BINARY_DIR}/empty.cpp "")
add_executable(cases ${CMAKE_BINARY_DIR}/empty.cpp)
target_link_libraries(cases PRIVATE cases_library)
