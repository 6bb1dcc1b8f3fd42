// An ordinary Kokkos program that does what only a GPU makes visible. The first argument names a case.
#include <Kokkos_Core.hpp>
#include <Kokkos_Random.hpp>
#include <Kokkos_SIMD.hpp>
#include <Kokkos_ScatterView.hpp>

#include <cstdio>
#include <cstring>
#include <string>

using Device = Kokkos::DefaultExecutionSpace;
using Teams = Kokkos::TeamPolicy<>;
using Scratch = Kokkos::View<long*, Device::scratch_memory_space, Kokkos::MemoryUnmanaged>;

static_assert(!std::is_same_v<Device, Kokkos::DefaultHostExecutionSpace>);
static_assert(std::is_same_v<Kokkos::View<int**>::array_layout, Kokkos::LayoutLeft>);
static_assert(!Kokkos::SpaceAccessibility<Kokkos::HostSpace, Device::memory_space>::accessible);
static_assert(!Kokkos::SpaceAccessibility<Device, Kokkos::HostSpace>::accessible);

// Each check that fails adds 1.
long failures_in_teams(int threads, int lanes) {
  const auto policy = Teams(3, threads, lanes).set_scratch_size(0, Kokkos::PerTeam(Scratch::shmem_size(threads)));
  const Kokkos::Random_XorShift64_Pool<> pool(7);
  const Kokkos::Experimental::UniqueToken<> tokens;
  const auto kernel = KOKKOS_LAMBDA(const Teams::member_type& team, long& failures) {
    const long rank = team.team_rank(), size = team.team_size(), count = 2 * size + 3;
    const Scratch shared(team.team_scratch(0), size);
    shared(rank) = rank + team.league_rank();
    team.team_barrier();
    failures += size != threads || shared(size - 1 - rank) != size - 1 - rank + team.league_rank();

    auto dice = pool.get_state();
    const long token = tokens.acquire(), draw = dice.rand64();
    long first_token = token, first_draw = draw;
    team.team_broadcast(first_token, 0), team.team_broadcast(first_draw, 0);
    failures += rank > 0 && (token == first_token || draw == first_draw);
    pool.free_state(dice), tokens.release(token);

    long sum = 0, largest = 0, total = 0, lane_sum = 0, sent = rank;
    Kokkos::parallel_reduce(Kokkos::TeamThreadRange(team, count), [](long i, long& part) { part += i; }, sum);
    Kokkos::parallel_reduce(
        Kokkos::TeamVectorRange(team, count), [](long i, long& most) { most = Kokkos::max(most, i); },
        Kokkos::Max<long>(largest));
    const auto count_up = [&](long i, long& before, bool is_final) { failures += is_final && before != i, ++before; };
    Kokkos::parallel_scan(Kokkos::TeamThreadRange(team, count), count_up, total);
    Kokkos::parallel_reduce(Kokkos::ThreadVectorRange(team, 5), [](int i, long& part) { part += i; }, lane_sum);
    long cells = 0;
    using Square = Kokkos::TeamThreadMDRange<Kokkos::Rank<2>, Teams::member_type>;
    Kokkos::parallel_reduce(Square(team, 5, 7), [](int, int, long& part) { ++part; }, cells);
    failures += cells != 35;
    team.team_broadcast(sent, size - 1);
    failures += sum != count * (count - 1) / 2 || largest != count - 1 || total != count || lane_sum != 10;
    failures += sent != size - 1 || team.team_scan(1L) != rank;
  };
  long failures = 0;
  Kokkos::parallel_reduce(policy, kernel, failures);
  return failures;
}

template <class Space>
void use_from_both_sides() {
  const Kokkos::View<int, Space> value("value");
  value() = 20;
  Kokkos::parallel_for(1, KOKKOS_LAMBDA(int) { value() += 1; });
  Kokkos::fence();
  std::printf("%d\n", value());
}

template <class Launch>
void print_refusal(const Launch& launch) {
  try {
    launch();
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const std::string name = argv[1];
  const Kokkos::View<double*> device("velocity", 1000);
  const Kokkos::View<double*, Kokkos::HostSpace> host("weights", 1000);
  const auto nothing = KOKKOS_LAMBDA(const Teams::member_type&){};
  if (name == "teams") {
    for (int threads : {1, 2, 33, 1024}) std::printf("%ld\n", failures_in_teams(threads, threads == 33 ? 16 : 1));
  } else if (name == "limits") {
    std::printf("%d\n", Teams(1, 1, 8).team_size_max(nothing, Kokkos::ParallelForTag()));
    print_refusal([&] { Kokkos::parallel_for(Teams(1, 1025), nothing); });
    print_refusal([&] { Kokkos::parallel_for(Teams(1, 1).set_scratch_size(0, Kokkos::PerTeam(1 << 20)), nothing); });
  } else if (name == "spaces") {
    use_from_both_sides<Kokkos::SharedSpace>();
    use_from_both_sides<Kokkos::SharedHostPinnedSpace>();
    int in_kernel = 0;
    Kokkos::parallel_reduce(1, KOKKOS_LAMBDA(int, int& count) { KOKKOS_IF_ON_DEVICE((++count;)) }, in_kernel);
    KOKKOS_IF_ON_HOST((std::printf("%d\n", in_kernel);))
  } else if (name == "host_uses_device") {
    device(3) = 1;  // host_uses_device
  } else if (name == "kernel_uses_host") {
    Kokkos::parallel_for("weigh", 1000, KOKKOS_LAMBDA(int i) { device(i) = host(i); });  // kernel_uses_host
  }
}
