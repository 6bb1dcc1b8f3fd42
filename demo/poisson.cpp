// Solves Poisson's equation on a square by conjugate gradients, with one habit worth fixing:
// it allocates a vector in every iteration.
#include <Kokkos_Core.hpp>

#include <cmath>
#include <cstdio>

using Vector = Kokkos::View<double*>;
constexpr int SIDE = 320, CELLS = SIDE * SIDE;

struct Region {
  explicit Region(const char* name) { Kokkos::Profiling::pushRegion(name); }
  ~Region() { Kokkos::Profiling::popRegion(); }
};

double dot(Vector a, Vector b) {
  double result = 0;
  Kokkos::parallel_reduce("dot", CELLS, KOKKOS_LAMBDA(int i, double& sum) { sum += a(i) * b(i); }, result);
  return result;
}

// y = alpha x + beta y
void axpby(double alpha, Vector x, double beta, Vector y) {
  Kokkos::parallel_for("axpby", CELLS, KOKKOS_LAMBDA(int i) { y(i) = alpha * x(i) + beta * y(i); });
}

Vector laplacian(Vector x) {
  Region region("apply operator");
  Vector y("operator result", CELLS);
  Kokkos::parallel_for("five-point stencil", CELLS, KOKKOS_LAMBDA(int i) {
    const int column = i % SIDE;
    y(i) = 4 * x(i) - (column > 0 ? x(i - 1) : 0) - (column < SIDE - 1 ? x(i + 1) : 0) -
           (i >= SIDE ? x(i - SIDE) : 0) - (i < CELLS - SIDE ? x(i + SIDE) : 0);
  });
  return y;
}

Vector make_source() {
  Region region("set up");
  Vector source("source", CELLS);
  Kokkos::parallel_for("two charges", CELLS,
                       KOKKOS_LAMBDA(int i) { source(i) = (i == CELLS / 3) - (i == 2 * CELLS / 3); });
  return source;
}

void solve(Vector source) {
  Region region("solve");
  Vector potential("potential", CELLS), residual("residual", CELLS), direction("direction", CELLS);
  Kokkos::deep_copy(residual, source);
  Kokkos::deep_copy(direction, source);
  double squared = dot(residual, residual);
  int iterations = 0;
  for (; squared > 1e-16 && iterations < 5000; ++iterations) {
    Region iteration("iteration");
    const Vector image = laplacian(direction);
    const double step = squared / dot(direction, image), before = squared;
    axpby(step, direction, 1, potential);
    axpby(-step, image, 1, residual);
    squared = dot(residual, residual);
    axpby(1, residual, squared / before, direction);
  }
  std::printf("residual %.1e after %d iterations\n", std::sqrt(squared), iterations);
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  solve(make_source());
}
