# Chooses the source and the options of Kokkos for a project, and has the command build it with the fake GPU.

set_property(GLOBAL PROPERTY KOKKOSCOPE_GPUS CUDA HIP SYCL OPENMPTARGET OPENACC)
set_property(GLOBAL PROPERTY KOKKOSCOPE_ASK_FOR_SOURCE
  "The fake GPU is built from the source of Kokkos 4.3 to 5.x, and this project has none. Name one:
  git clone --depth 1 --branch 4.6.01 https://github.com/kokkos/kokkos.git ~/kokkos
  kokkoscope cmake --kokkos ~/kokkos ...")

function(_kokkoscope_turn_off_real_gpus)
  get_property(gpus GLOBAL PROPERTY KOKKOSCOPE_GPUS)
  foreach(gpu IN LISTS gpus)
    if(Kokkos_ENABLE_${gpu})
      set(Kokkos_ENABLE_${gpu} OFF CACHE BOOL "The fake GPU takes this backend's place" FORCE)
      unset(Kokkos_ENABLE_${gpu} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A project that builds for the host alone may turn atomics off, which would look like races here.
function(_kokkoscope_kokkos_options result)
  get_property(gpus GLOBAL PROPERTY KOKKOSCOPE_GPUS)
  list(JOIN gpus "|" gpus)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^Kokkos_ENABLE_")
  list(FILTER names EXCLUDE REGEX
    "${gpus}|ROCM|ROCTHRUST|ONEDPL|ATOMICS_BYPASS|SERIAL|LIBDL|TESTS|EXAMPLES|BENCHMARKS|COMPILER_WARNINGS")
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  set(options "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCOMPILER_VERSION=${CMAKE_CXX_COMPILER_VERSION}")
  foreach(name IN LISTS names)
    list(APPEND options "-D${name}=${${name}}")
  endforeach()
  if(BUILD_SHARED_LIBS)
    list(APPEND options -DBUILD_SHARED_LIBS=ON)
  endif()
  # Of the project's flags, Kokkos needs those that choose the standard library.
  string(REGEX MATCHALL "(-stdlib=|-D_GLIBCXX|-D_LIBCPP|--sysroot=|--gcc-toolchain=)[^ ]*" flags "${CMAKE_CXX_FLAGS}")
  list(JOIN flags " " flags)
  set(${result} ${options} "-DCMAKE_CXX_FLAGS=${flags}" PARENT_SCOPE)
endfunction()

# Sets the global property KOKKOSCOPE_PREFIX, once. The user's choice of a Kokkos comes before the project's.
function(_kokkoscope_get_kokkos source)
  get_property(prefix GLOBAL PROPERTY KOKKOSCOPE_PREFIX)
  if(KOKKOSCOPE_KOKKOS)
    set(source "${KOKKOSCOPE_KOKKOS}")
  endif()
  if(prefix OR NOT source)
    return()
  endif()
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(generator CMAKE_GENERATOR=Ninja)
  endif()
  _kokkoscope_kokkos_options(options)
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env ${generator} "${KOKKOSCOPE_COMMAND}" fake-kokkos --cached --source "${source}" -- ${options}
    OUTPUT_VARIABLE prefix RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Kokkoscope could not build the fake GPU, for the reason above. "
      "To use another Kokkos, run: kokkoscope cmake --kokkos SOURCE ...")
  endif()
  set_property(GLOBAL PROPERTY KOKKOSCOPE_PREFIX "${prefix}")
  set_property(GLOBAL PROPERTY KOKKOSCOPE_SOURCE "${source}")
endfunction()

# A project that uses an installed Kokkos may still carry its source.
function(_kokkoscope_get_kokkos_for_find_package)
  set(root "${CMAKE_SOURCE_DIR}")
  if(root MATCHES "/cmake$")
    cmake_path(GET root PARENT_PATH root)
  endif()
  set(found "")
  foreach(depth * */* */*/*)
    file(GLOB headers "${root}/${depth}/core/src/Kokkos_Core.hpp")
    list(APPEND found ${headers})
  endforeach()
  list(POP_FRONT found header)
  string(REPLACE "/core/src/Kokkos_Core.hpp" "" source "${header}")
  _kokkoscope_get_kokkos("${source}")
endfunction()

# This runs at the end of Kokkos's own CMakeLists.txt, when its options are settled.
function(_kokkoscope_adopt_subdirectory)
  _kokkoscope_get_kokkos("${CMAKE_CURRENT_SOURCE_DIR}")
  set_property(GLOBAL PROPERTY KOKKOSCOPE_SUBDIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
  if(KOKKOSCOPE_POSE_AS_SYCL)
    set(Kokkos_ENABLE_SYCL ON CACHE BOOL "The fake GPU poses as SYCL" FORCE)
  endif()
endfunction()
