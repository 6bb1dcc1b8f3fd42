# ctest reads this file before the list of tests. The file tells each test its name, and fails a test that prints an
# error of the sanitizer, whatever its exit status and its PASS_REGULAR_EXPRESSION say.
#
# Tests that GoogleTest or Catch2 discover are not known any earlier, so add_test itself is wrapped.
if(COMMAND _add_test)
  return()
endif()

function(add_test name)
  # A list would lose empty arguments, and split those with a semicolon.
  set(arguments "")
  math(EXPR last "${ARGC} - 1")
  foreach(at RANGE ${last})
    string(APPEND arguments " \"\${ARGV${at}}\"")
  endforeach()
  cmake_language(EVAL CODE "_add_test(${arguments})")
  string(REPLACE ";" "," text "${name}")
  set_tests_properties("${name}" PROPERTIES
    FAIL_REGULAR_EXPRESSION "KokkosP: sanitizer: (rank [0-9]+: )?error: "
    ENVIRONMENT_MODIFICATION "KOKKOSCOPE_TEST=set:${text}")
endfunction()
