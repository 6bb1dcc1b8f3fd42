// Structs, rows of their own lengths, and indices that come from data.
#pragma once

#include "case.hpp"

template <int count>
struct Particle {
  double member[count];
};

CASE(one_member) {
  const int n = side * side / 4;
  View<Particle<8>*> particles("particles", n);
  View<double*> charges("charges", n);
  each_step([&] {
    Kokkos::parallel_for("one_member", n, KOKKOS_LAMBDA(int i) {
      (fixed ? charges(i) : particles(i).member[2]) += 1;  // at one_member
    });
  });
}

// The cache keeps the rest of each sector for the next load.
CASE(all_members_read) {
  const int n = side * side;
  View<Particle<3>*> particles("particles", n);
  View<double* [3]> x("x", n);
  View<double*> sums("sums", n);
  each_step([&] {
    Kokkos::parallel_for("all_members_read", n, KOKKOS_LAMBDA(int i) {
      const double* own = particles(i).member;
      sums(i) = fixed ? x(i, 0) + x(i, 1) + x(i, 2) : own[0] + own[1] + own[2];  // at all_members_read
    });
  });
}

CASE(positions) {
  const int n = side * side;
  View<double* [3], LeftIf<fixed>> x("x", n), v("v", n);
  each_step([&] {
    Kokkos::parallel_for("positions", n, KOKKOS_LAMBDA(int i) {
      for (int axis = 0; axis < 3; ++axis) x(i, axis) += 0.1 * v(i, axis);  // at positions
    });
  });
}

CASE(whole_structs) {
  const int n = side * side / 8;
  View<Particle<12>*> particles("particles", n), moved("moved", n);
  View<double* [12]> columns("columns", n), moved_columns("moved_columns", n);
  each_step([&] {
    Kokkos::parallel_for("whole_structs", n, KOKKOS_LAMBDA(int i) {
      if (!fixed) moved(i) = particles(i);  // at whole_structs
      for (int at = 0; fixed && at < 12; ++at) moved_columns(i, at) = columns(i, at);
    });
  });
}

// The other form uses both parts, which move with one instruction.
CASE(real_parts) {
  const int n = side * side;
  View<Kokkos::complex<double>*> z("z", n);
  each_step([&] {
    Kokkos::parallel_for("real_parts", n, KOKKOS_LAMBDA(int i) {
      if (!fixed) z(i).real() += 1;  // at real_parts
      if (fixed) z(i) = z(i) * z(i) + 0.25;
    });
  });
}

CASE(equal_rows) {
  const int columns = 64, rows = side * side / columns;
  View<double*> pool("pool", rows * columns);
  const View<double**, LeftIf<fixed>> a(pool.data(), rows, columns);
  each_step([&] {
    Kokkos::parallel_for("equal_rows", rows, KOKKOS_LAMBDA(int i) {
      for (int j = 1; j < columns; ++j) a(i, j) += a(i, j - 1);  // at equal_rows
    });
  });
}

CASE(interleaved) {
  const int n = side * side / 5;
  View<double*> fields("fields", 5 * n);
  each_step([&] {
    Kokkos::parallel_for("interleaved", n, KOKKOS_LAMBDA(int i) {
      fields(fixed ? 4 * n + i : 5 * i + 4) *= 0.5;  // at interleaved
    });
  });
}

CASE(gather) {
  const int n = side * side;
  View<int*> partners("partners", n);
  View<double*> values("values", n), found("found", n);
  Kokkos::parallel_for("choose", n, KOKKOS_LAMBDA(int i) { partners(i) = (fixed ? i ^ 5 : scrambled(i)) % n; });
  each_step([&] {
    Kokkos::parallel_for("gather", n, KOKKOS_LAMBDA(int i) {
      found(i) = values(partners(i));  // at gather
    });
  });
}

CASE(sparse_rows) {
  const int rows = side * side / 64;
  View<int*> starts("starts", rows + 1);
  View<double*> values("values", 64 * rows + 64), sums("sums", rows);
  Kokkos::parallel_for("choose", rows + 1, KOKKOS_LAMBDA(int i) { starts(i) = 64 * i + scrambled(i) % 16; });
  each_step([&] {
    if (!fixed) {
      return Kokkos::parallel_for("sparse_rows", rows, KOKKOS_LAMBDA(int i) {
        double sum = 0;
        for (int at = starts(i), end = starts(i + 1); at < end; ++at) sum += values(at);  // at sparse_rows
        sums(i) = sum;
      });
    }
    Kokkos::parallel_for("sparse_rows", Teams(rows / 32, 32, 4), KOKKOS_LAMBDA(const Team& team) {
      const int i = team.league_rank() * 32 + team.team_rank();
      double sum;
      const auto row = Kokkos::ThreadVectorRange(team, starts(i), starts(i + 1));
      Kokkos::parallel_reduce(row, [&](int at, double& part) { part += values(at); }, sum);
      Kokkos::single(Kokkos::PerThread(team), [&] { sums(i) = sum; });
    });
  });
}
