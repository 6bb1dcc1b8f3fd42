cmake_minimum_required(VERSION 3.16)
project(KokkoscopeDemo CXX)
find_package(Kokkos REQUIRED)

add_executable(poisson poisson.cpp)
target_link_libraries(poisson Kokkos::kokkos)

# The fake device header is tested on CPU builds of these versions.
if(Kokkos_VERSION MATCHES "^4[.][3-7][.]" AND NOT Kokkos_DEVICES MATCHES "CUDA|HIP|SYCL")
  add_executable(missing_sync missing_sync.cpp)
  target_include_directories(missing_sync PRIVATE ../include)
  target_link_libraries(missing_sync Kokkos::kokkos)
endif()
