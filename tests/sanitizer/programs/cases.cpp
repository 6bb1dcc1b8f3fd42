// Runs one case: NAME [fixed].
#include "launches.hpp"
#include "memory.hpp"
#include "mirrors.hpp"
#include "process.hpp"
#include "sides.hpp"
#include "unseen.hpp"

int main(int count, char** words) {
  Kokkos::initialize();
  try {
    cases.at(words[1])(count > 2);
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
  Kokkos::finalize();
}
