# As in many programs, Kokkos is private to a static library, which goes into a shared one.
cmake_minimum_required(VERSION 3.16)
project(cases CXX)
find_package(Kokkos REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(empty ${CMAKE_BINARY_DIR}/empty.cpp)
file(WRITE ${empty} "")

add_executable(order_cases order_cases.cpp)
target_link_libraries(order_cases PRIVATE Kokkos::kokkos)

add_library(static_cases STATIC cases.cpp)
target_link_libraries(static_cases PRIVATE Kokkos::kokkos ${CMAKE_DL_LIBS})
add_library(shared_cases SHARED ${empty})
target_link_libraries(shared_cases PRIVATE -Wl,--undefined=main static_cases)
add_executable(cases ${empty})
target_link_libraries(cases PRIVATE shared_cases)
