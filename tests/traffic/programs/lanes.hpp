// Lanes that wait for each other, or have nothing to do.
#pragma once

#include "case.hpp"

CASE(one_sum) {
  const int n = side * side;
  View<double*> values("values", n);
  View<double> total("total");
  each_step([&] {
    if (fixed) {
      return Kokkos::parallel_reduce("one_sum", n, KOKKOS_LAMBDA(int i, double& part) { part += values(i); }, total);
    }
    Kokkos::parallel_for("one_sum", n, KOKKOS_LAMBDA(int i) {
      Kokkos::atomic_add(&total(), values(i));  // at one_sum
    });
  });
}

// The compiler joins a warp's additions to one integer.
CASE(counter) {
  const int n = side * side;
  View<int*> values("values", n);
  View<int> total("total");
  each_step([&] {
    if (fixed) {
      return Kokkos::parallel_reduce("counter", n, KOKKOS_LAMBDA(int i, int& part) { part += values(i) == 0; }, total);
    }
    Kokkos::parallel_for("counter", n, KOKKOS_LAMBDA(int i) {
      if (values(i) == 0) Kokkos::atomic_add(&total(), 1);  // at counter
    });
  });
}

CASE(histogram) {
  const int n = side * side, count = 16;
  View<int*> values("values", n), bins("bins", count);
  Kokkos::parallel_for("choose", n, KOKKOS_LAMBDA(int i) { values(i) = scrambled(i) % count; });
  using Bins = View<int[count], Kokkos::DefaultExecutionSpace::scratch_memory_space>;
  const Teams teams = Teams(n / 4096, 128).set_scratch_size(0, Kokkos::PerTeam(Bins::shmem_size()));
  each_step([&] {
    if (!fixed) {
      return Kokkos::parallel_for("histogram", n, KOKKOS_LAMBDA(int i) {
        Kokkos::atomic_add(&bins(values(i)), 1);  // at histogram
      });
    }
    Kokkos::parallel_for("histogram", teams, KOKKOS_LAMBDA(const Team& team) {
      const Bins own(team.team_scratch(0));
      const int first = team.league_rank() * 4096;
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), [&](int bin) { own(bin) = 0; });
      team.team_barrier();
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 4096), [&](int i) { Kokkos::atomic_add(&own(values(first + i)), 1); });
      team.team_barrier();
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, count), [&](int bin) { Kokkos::atomic_add(&bins(bin), own(bin)); });
    });
  });
}

PLAIN(spread_atomics) {
  const int n = side * side;
  View<double*> sums("sums", n + 1);
  each_step([&] {
    Kokkos::parallel_for("spread_atomics", n, KOKKOS_LAMBDA(int i) {
      Kokkos::atomic_add(&sums(i), 0.5), Kokkos::atomic_add(&sums(i + 1), 0.5);
    });
  });
}

CASE(small_teams) {
  const int columns = 256, rows = side * side / columns;
  View<double**> a("a", columns, rows);
  each_step([&] {
    Kokkos::parallel_for("small_teams", Teams(rows, fixed ? 128 : 4), KOKKOS_LAMBDA(const Team& team) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, columns), [&](int j) {
        a(j, team.league_rank()) += 1;  // at small_teams
      });
    });
  });
}

CASE(teams_of_one) {
  const int n = side * side / 4;
  View<double*> a("a", n);
  each_step([&] {
    Kokkos::parallel_for("teams_of_one", Teams(fixed ? n / 128 : n, fixed ? 128 : 1), KOKKOS_LAMBDA(const Team& team) {
      a(team.league_rank() * team.team_size() + team.team_rank()) += 1;  // at teams_of_one
    });
  });
}

CASE(wide_tile) {
  const int n = side * side / 8;
  View<double**> a("a", 8, n);
  const Grid<2> grid({0, 0}, {8, n}, {fixed ? 8 : 64, fixed ? 16 : 2});
  each_step([&] {
    Kokkos::parallel_for("wide_tile", grid, KOKKOS_LAMBDA(int i, int j) {
      a(i, j) += 1;  // at wide_tile
    });
  });
}

CASE(few_iterations) {
  const int n = side * side / 64, outer = fixed ? 4 * n : 4, inner = 4 * n / outer;
  View<double**> a("a", outer, inner);
  each_step([&] {
    Kokkos::parallel_for("few_iterations", outer, KOKKOS_LAMBDA(int i) {
      for (int j = 0; j < inner; ++j) a(i, j) += 1;  // at few_iterations
    });
  });
}

CASE(short_loop) {
  const int n = side * side / 4, lanes = fixed ? 4 : 32, threads = 128 / lanes;
  View<double**> a("a", 4, n);
  each_step([&] {
    Kokkos::parallel_for("short_loop", Teams(n / threads, threads, lanes), KOKKOS_LAMBDA(const Team& team) {
      const int i = team.league_rank() * threads + team.team_rank();
      Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, 4), [&](int j) {
        a(j, i) += 1;  // at short_loop
      });
    });
  });
}

// One cell in 32 is hard. The fixed form has those side by side.
CASE(rare_branch) {
  const int n = side * side / 4;
  View<double*> table("table", 512), results("results", n);
  each_step([&] {
    Kokkos::parallel_for("rare_branch", n, KOKKOS_LAMBDA(int i) {
      double sum = 0;
      if (fixed ? i < n / 32 : scrambled(i) % 32 == 0) {
        for (int at = 0; at < 512; ++at) sum = sum * 0.5 + table(at);  // at rare_branch
      }
      results(i) = sum;
    });
  });
}

// The lanes must meet again after each inner loop and branch.
PLAIN(uneven_loops) {
  const int n = side * side / 64;
  View<double**> a("a", n, 8), b("b", n, 8), c("c", n, 8);
  View<double*> weights("weights", 8);
  each_step([&] {
    Kokkos::parallel_for("uneven_loops", n, KOKKOS_LAMBDA(int i) {
      for (int j = 0; j < a.extent_int(1); ++j) {
        double sum = a(i, j);
        for (unsigned at = 0, end = 4 + scrambled(8 * i + j) % 4; at < end; ++at) sum += weights(at);
        if (scrambled(i + n * j) % 4) b(i, j) = sum;
        c(i, j) = sum;
      }
    });
  });
}
