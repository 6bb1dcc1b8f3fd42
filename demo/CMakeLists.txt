cmake_minimum_required(VERSION 3.16)
project(KokkoscopeDemo CXX)
find_package(Kokkos REQUIRED)

add_executable(poisson poisson.cpp)
target_link_libraries(poisson Kokkos::kokkos)
target_compile_options(poisson PRIVATE -g1)

add_executable(missing_sync missing_sync.cpp)
target_link_libraries(missing_sync Kokkos::kokkos)

add_executable(histogram histogram.cpp)
target_link_libraries(histogram Kokkos::kokkos)

# On a CPU all three tests pass. On the fake GPU, histogram and missing_sync fail with their bugs.
enable_testing()
add_test(NAME poisson COMMAND poisson)
add_test(NAME missing_sync COMMAND missing_sync)
add_test(NAME histogram COMMAND histogram)
