// Views of several dimensions, whose layout does not fit the order of the threads.
#pragma once

#include "case.hpp"

CASE(row_sums) {
  const int columns = 64, rows = side * side / columns;
  View<double**, LeftIf<fixed>> a("a", rows, columns);
  View<double*> sums("sums", rows);
  each_step([&] {
    Kokkos::parallel_for("row_sums", rows, KOKKOS_LAMBDA(int i) {
      double sum = 0;
      for (int j = 0; j < columns; ++j) sum += a(i, j);  // at row_sums
      sums(i) = sum;
    });
  });
}

CASE(swapped_indices) {
  const int species = 16, cells = side * side / species;
  View<double**> mass("mass", fixed ? cells : species, fixed ? species : cells);
  each_step([&] {
    Kokkos::parallel_for("swapped_indices", cells, KOKKOS_LAMBDA(int cell) {
      for (int kind = 0; kind < species; ++kind) {
        (fixed ? mass(cell, kind) : mass(kind, cell)) += kind;  // at swapped_indices
      }
    });
  });
}

// Another kernel needs the layout that the view has.
CASE(flat_index) {
  const int n = side;
  View<double**> u("u", n, n), v("v", n, n);
  each_step([&] {
    Kokkos::parallel_for("flat_index", n * n, KOKKOS_LAMBDA(int at) {
      const int i = fixed ? at % n : at / n, j = fixed ? at / n : at % n;
      u(i, j) = 2 * v(i, j);  // at flat_index
    });
    Kokkos::parallel_for("flat_index_back", Grid<2>({0, 0}, {n, n}), KOKKOS_LAMBDA(int i, int j) { v(i, j) = u(i, j) + 1; });
  });
}

// A tile of zeros leaves the choice to Kokkos.
CASE(grid_order) {
  const int n = side / 8, layers = 64;
  View<double***, LayoutRight> u("u", layers, n, n), v("v", layers, n, n);
  const Grid<3, fixed ? Iterate::Right : Iterate::Left> grid({0, 0, 0}, {layers, n, n}, {fixed ? 1 : 0, fixed ? 2 : 0, fixed ? 64 : 0});
  each_step([&] {
    Kokkos::parallel_for("grid_order", grid, KOKKOS_LAMBDA(int k, int j, int i) {
      u(k, j, i) += 0.5 * v(k, j, i);  // at grid_order
    });
  });
}

CASE(grid_order_2d) {
  const int n = side;
  View<double**, LayoutRight> u("u", n, n), v("v", n, n);
  const Grid<2, fixed ? Iterate::Right : Iterate::Left> grid({0, 0}, {n, n}, {fixed ? 1 : 0, fixed ? 128 : 0});
  each_step([&] {
    Kokkos::parallel_for("grid_order_2d", grid, KOKKOS_LAMBDA(int j, int i) {
      u(j, i) += 0.5 * v(j, i);  // at grid_order_2d
    });
  });
}

CASE(thin_tile) {
  const int n = side;
  View<double**> u("u", n, n), v("v", n, n);
  const Grid<2> grid({0, 0}, {n, n}, {fixed ? 64 : 1, fixed ? 2 : 128});
  each_step([&] {
    Kokkos::parallel_for("thin_tile", grid, KOKKOS_LAMBDA(int i, int j) {
      u(i, j) += 0.5 * v(i, j);  // at thin_tile
    });
  });
}

CASE(team_loop) {
  const int n = side;
  View<double**> a("a", n, n);
  View<double*> sums("sums", n);
  each_step([&] {
    Kokkos::parallel_for("team_loop", Teams(n, Kokkos::AUTO), KOKKOS_LAMBDA(const Team& team) {
      const int own = team.league_rank();
      double sum;
      Kokkos::parallel_reduce(Kokkos::TeamThreadRange(team, n), [&](int other, double& part) {
        part += fixed ? a(other, own) : a(own, other);  // at team_loop
      }, sum);
      Kokkos::single(Kokkos::PerTeam(team), [&] { sums(own) = sum; });
    });
  });
}

CASE(nested_grid) {
  const int elements = side * side / 256;
  View<double***> u("u", 16, 16, elements);
  each_step([&] {
    Kokkos::parallel_for("nested_grid", Teams(elements, 16, 16), KOKKOS_LAMBDA(const Team& team) {
      using Rank = Kokkos::Rank<2, fixed ? Iterate::Left : Iterate::Default>;
      Kokkos::parallel_for(Kokkos::TeamVectorMDRange<Rank, Team>(team, 16, 16), [&](int i, int j) {
        u(i, j, team.league_rank()) += 1;  // at nested_grid
      });
    });
  });
}

CASE(one_lane) {
  const int n = side * side / 512;
  View<double***> u("u", 32, 16, n);
  each_step([&] {
    Kokkos::parallel_for("one_lane", Teams(n, 16, fixed ? 32 : 1), KOKKOS_LAMBDA(const Team& team) {
      Kokkos::parallel_for(Kokkos::TeamThreadRange(team, 16), [&](int j) {
        Kokkos::parallel_for(Kokkos::ThreadVectorRange(team, 32), [&](int i) {
          u(i, j, team.league_rank()) += 1;  // at one_lane
        });
      });
    });
  });
}

// Either layout suits one sweep and not the other, so the fixed form has a view for each.
CASE(two_sweeps) {
  const int n = side;
  View<double**> u("u", n, n), transposed("transposed", n, n);
  each_step([&] {
    Kokkos::parallel_for("two_sweeps", n, KOKKOS_LAMBDA(int j) {
      for (int i = 1; i < n; ++i) (fixed ? transposed(j, i) : u(i, j)) -= fixed ? transposed(j, i - 1) : u(i - 1, j);  // at two_sweeps
    });
    Kokkos::parallel_for("other_sweep", n, KOKKOS_LAMBDA(int i) {
      for (int j = 1; j < n; ++j) u(i, j) -= u(i, j - 1);
    });
  });
}

// The fixed form goes through scratch memory.
CASE(transposition) {
  const int n = side, tiles = n / 32;
  View<double**> from("from", n, n), to("to", n, n);
  using Tile = View<double[33][32], LayoutLeft, Kokkos::DefaultExecutionSpace::scratch_memory_space>;
  const Teams teams = Teams(tiles * tiles, 8, 32).set_scratch_size(0, Kokkos::PerTeam(Tile::shmem_size()));
  each_step([&] {
    if (!fixed) {
      return Kokkos::parallel_for("transposition", n * n, KOKKOS_LAMBDA(int at) {
        to(at / n, at % n) = from(at % n, at / n);  // at transposition
      });
    }
    Kokkos::parallel_for("transposition", teams, KOKKOS_LAMBDA(const Team& team) {
      const int x = team.league_rank() % tiles * 32, y = team.league_rank() / tiles * 32;
      const Tile tile(team.team_scratch(0));
      Kokkos::parallel_for(Kokkos::TeamVectorRange(team, 1024), [&](int at) {
        tile(at % 32, at / 32) = from(x + at % 32, y + at / 32);
      });
      team.team_barrier();
      Kokkos::parallel_for(Kokkos::TeamVectorRange(team, 1024), [&](int at) {
        to(y + at % 32, x + at / 32) = tile(at / 32, at % 32);
      });
    });
  });
}

CASE(one_column) {
  const int n = side * side / 8;
  View<double* [8], LeftIf<fixed>> state("state", n);
  each_step([&] {
    double sum;
    Kokkos::parallel_reduce("one_column", n, KOKKOS_LAMBDA(int i, double& part) {
      part += state(i, 3);  // at one_column
    }, sum);
  });
}

PLAIN(stencil) {
  const int n = side / 8, layers = 64;
  View<double***> u("u", n, n, layers), v("v", n, n, layers);
  each_step([&] {
    Kokkos::parallel_for("stencil", Grid<3>({1, 1, 1}, {n - 1, n - 1, layers - 1}), KOKKOS_LAMBDA(int i, int j, int k) {
      v(i, j, k) = u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) + u(i, j, k - 1) + u(i, j, k + 1);
    });
    // No layout suits all faces of a grid.
    Kokkos::parallel_for("stencil_faces", Grid<2>({0, 0}, {n, layers}), KOKKOS_LAMBDA(int j, int k) {
      v(0, j, k) = v(n - 2, j, k), v(n - 1, j, k) = v(1, j, k);
    });
    std::swap(u, v);
  });
}

PLAIN(stencil_right) {
  const int n = side;
  View<float**, LayoutRight> u("u", n, n), v("v", n, n);
  each_step([&] {
    Kokkos::parallel_for("stencil_right", Grid<2, Iterate::Right>({1, 1}, {n - 1, n - 1}), KOKKOS_LAMBDA(int j, int i) {
      v(j, i) = u(j, i - 1) + u(j, i + 1) + u(j - 1, i) + u(j + 1, i);
    });
  });
}

PLAIN(prefix_sum) {
  View<long*> counts("counts", side * side), starts("starts", side * side);
  each_step([&] {
    Kokkos::parallel_scan("prefix_sum", side * side, KOKKOS_LAMBDA(int i, long& sum, bool is_final) {
      if (is_final) starts(i) = sum;
      sum += counts(i);
    });
  });
}
