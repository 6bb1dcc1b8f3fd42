# Chooses the source and the options of Kokkos for a project, and has the command build it with the fake GPU.

# A project that builds for the host alone may bypass atomics, which would look like races here.
set_property(GLOBAL PROPERTY KOKKOSCOPE_TURNED_OFF CUDA HIP SYCL OPENMPTARGET OPENACC ATOMICS_BYPASS)
set_property(GLOBAL PROPERTY KOKKOSCOPE_ASK_FOR_SOURCE
  "The fake GPU is built from the source of Kokkos 4.3 to 5.x, and this project has none. Name one:
  git clone --depth 1 --branch 4.6.01 https://github.com/kokkos/kokkos.git ~/kokkos
  kokkoscope cmake --kokkos ~/kokkos ...")

function(_kokkoscope_turn_off_options)
  get_property(options GLOBAL PROPERTY KOKKOSCOPE_TURNED_OFF)
  foreach(option IN LISTS options)
    if(Kokkos_ENABLE_${option})
      set(Kokkos_ENABLE_${option} OFF CACHE BOOL "The fake GPU has turned this off" FORCE)
      unset(Kokkos_ENABLE_${option} PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

function(_kokkoscope_kokkos_options result)
  get_property(turned_off GLOBAL PROPERTY KOKKOSCOPE_TURNED_OFF)
  list(JOIN turned_off "|" turned_off)
  get_cmake_property(names VARIABLES)
  list(FILTER names INCLUDE REGEX "^Kokkos_ENABLE_")
  list(FILTER names EXCLUDE REGEX
    "${turned_off}|ROCM|ROCTHRUST|ONEDPL|SERIAL|LIBDL|TESTS|EXAMPLES|BENCHMARKS|COMPILER_WARNINGS")
  list(REMOVE_DUPLICATES names)
  list(SORT names)
  # The options name the entry in the cache, so they include the version of the compiler.
  set(options "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CXX_COMPILER_VERSION=${CMAKE_CXX_COMPILER_VERSION}")
  foreach(name IN LISTS names)
    list(APPEND options "-D${name}=${${name}}")
  endforeach()
  foreach(name BUILD_SHARED_LIBS CMAKE_UNITY_BUILD)
    if(${name})
      list(APPEND options -D${name}=ON)
    endif()
  endforeach()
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

# Returns the paths that match the pattern in the first levels of the project, whose CMakeLists.txt may be in cmake/.
function(_kokkoscope_find_in_project pattern result)
  set(root "${CMAKE_SOURCE_DIR}")
  if(root MATCHES "/cmake$")
    cmake_path(GET root PARENT_PATH root)
  endif()
  set(found "")
  foreach(folders "" */ */*/)
    file(GLOB paths "${root}/${folders}${pattern}")
    list(APPEND found ${paths})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

function(_kokkoscope_find_empty_kokkos result)
  _kokkoscope_find_in_project("[Kk]okkos" folders)
  foreach(folder IN LISTS folders)
    file(GLOB content "${folder}/*")
    if(IS_DIRECTORY "${folder}" AND NOT content)
      set(${result} "${folder}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A project that requires an installed Kokkos may still carry its source. A project to which it is optional adds its own
# copy itself.
function(_kokkoscope_get_kokkos_for_find_package)
  if(NOT Kokkos_FIND_REQUIRED)
    _kokkoscope_get_kokkos("")
    return()
  endif()
  _kokkoscope_find_in_project("*/core/src/Kokkos_Core.hpp" found)
  list(POP_FRONT found header)
  string(REPLACE "/core/src/Kokkos_Core.hpp" "" source "${header}")
  _kokkoscope_get_kokkos("${source}")
endfunction()

# This function runs at the end of Kokkos's own CMakeLists.txt, when its options are final.
function(_kokkoscope_adopt_subdirectory)
  _kokkoscope_get_kokkos("${CMAKE_CURRENT_SOURCE_DIR}")
  set_property(GLOBAL PROPERTY KOKKOSCOPE_SUBDIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
  if(KOKKOSCOPE_POSE_AS_SYCL)
    set(Kokkos_ENABLE_SYCL ON CACHE BOOL "The fake GPU poses as SYCL" FORCE)
  endif()
endfunction()
