// Usage: traffic_cases slow|fixed SIDE STEPS CASE...
#include "case.hpp"
#include "lanes.hpp"
#include "orders.hpp"
#include "structs.hpp"
#include "waits.hpp"

int main(int count, char** arguments) {
  Kokkos::ScopeGuard kokkos(count, arguments);
  side = std::stoi(arguments[2]), steps = std::stoi(arguments[3]);
  for (int at = 4; at < count; ++at) cases[std::string(arguments[1]) == "fixed"].at(arguments[at])();
}
