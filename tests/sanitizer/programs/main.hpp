// Runs the case that the command line names: NAME [fixed].
#pragma once

#include "case.hpp"

inline void run_case(int count, char** words) {
  Kokkos::initialize();
  try {
    cases.at(words[1])(count > 2);
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
  Kokkos::finalize();
}
