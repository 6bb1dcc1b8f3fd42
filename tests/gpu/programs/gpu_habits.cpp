// CUDA programs with one known habit each. Usage: gpu_habits HABIT COUNT
#include <atomic>
#include <chrono>
#include <cstdio>
#include <map>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "gpu_spin.hpp"

using Counter = Kokkos::View<long, Kokkos::CudaSpace>;

void host_code(int microseconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(microseconds);
  while (std::chrono::steady_clock::now() < end) {}
}

// Each step leaves the GPU idle for host code, a reduction, a pageable copy and an allocation.
void idle(int steps) {
  Kokkos::View<double*, Kokkos::CudaSpace> field("field", 1 << 18);
  Kokkos::View<double*, Kokkos::HostSpace> pageable("pageable", 1 << 18);
  Kokkos::View<double*, Kokkos::CudaHostPinnedSpace> pinned("pinned", 1 << 18);
  for (int step = 0; step < steps; ++step) {
    Kokkos::parallel_for("before", 1, [] __device__(int) { spin_for(100); });  // at before
    host_code(2100);
    Kokkos::parallel_for("after", 1, [] __device__(int) { spin_for(2000); });
    double sum = 0;
    Kokkos::parallel_reduce("norm", 1000, KOKKOS_LAMBDA(int i, double& part) { part += field(i); }, sum);
    spin("next", {}, 50);
    Kokkos::deep_copy(pageable, field);
    Kokkos::deep_copy(pinned, field);
    Kokkos::View<double*, Kokkos::CudaHostPinnedSpace> buffer(Kokkos::view_alloc("buffer", Kokkos::WithoutInitializing), 1 << 20);
  }
}

template <int Values>
__global__ void weigh(float* data) {
  float values[Values];
  for (int i = 0; i < Values; ++i) values[i] = data[i];
  for (int round = 0; round < data[0]; ++round)
    for (int i = 0; i < Values; ++i) values[i] = values[i] * values[(i + 1) % Values] + round;
  for (int i = 0; i < Values; ++i) data[i] = values[i];
}

// A thread gets this many, even if it needs fewer.
constexpr int LEAST_REGISTERS = 16;

// Prints what CUDA says about each launch.
void shapes(int) {
  Kokkos::View<float*, Kokkos::CudaSpace> data("data", 256);
  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0));
  for (auto kernel : {weigh<4>, weigh<60>, weigh<150>})
    for (int threads : {32, 100, 256})
      for (int shared : {0, 5000, 40000}) {
        cudaFuncAttributes attributes;
        int blocks;
        check(cudaFuncGetAttributes(&attributes, kernel));
        check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, shared));
        const auto name = std::to_string(std::max(attributes.numRegs, LEAST_REGISTERS)) + "," + std::to_string(threads) + "," + std::to_string(shared);
        std::printf("%s %f\n", name.c_str(), 3200.0 * blocks * ((threads + 31) / 32) / gpu.maxThreadsPerMultiProcessor);
        Kokkos::Profiling::pushRegion(name);
        kernel<<<dim3(3, 5), threads, shared>>>(data.data());
        Kokkos::Profiling::popRegion();
      }
}

// Two threads launch once, early, and one of them ends. The first thread then launches and copies a lot.
void quiet_threads(int launches) {
  const auto streams = Kokkos::Experimental::partition_space(Kokkos::Cuda(), 1, 1);
  Counter from("from"), to("to");
  spin("warm up", {}, 1);
  std::thread([&] { spin("ended", streams[0], 300); }).join();
  std::thread([&] {
    spin("quiet", streams[1], 200);
    std::this_thread::sleep_for(std::chrono::hours(1));
  }).detach();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  for (int launch = 0; launch < launches; ++launch) {
    spin("busy", {}, 1);
    Kokkos::deep_copy(Kokkos::Cuda(), to, from);
  }
}

// One kernel comes once, well after the first window of sampled timing.
void rare(int steps) {
  for (int step = 0; step < steps; ++step) {
    spin("long", {}, 30);
    spin("short", {}, 10);
    if (step == 6000) spin("rare", {}, 10);
  }
}

void add_one(const Kokkos::Cuda& space, Counter counter) {
  Kokkos::parallel_for("add", Kokkos::RangePolicy<Kokkos::Cuda>(space, 0, 1), KOKKOS_LAMBDA(int) { ++counter(); });
}

// Threads launch on streams of their own, while one keeps capturing graphs. It may replay its first one.
template <bool KeepsAGraph>
void crowd(int seconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  const auto work = [&](Kokkos::Cuda space, Counter counter, bool captures, long& expected) {
    cudaGraphExec_t first = nullptr;
    for (; std::chrono::steady_clock::now() < end; expected += 50, space.fence("round")) {
      if (captures) check(cudaStreamBeginCapture(space.cuda_stream(), cudaStreamCaptureModeThreadLocal));
      for (int launch = 0; launch < 50; ++launch) add_one(space, counter);
      if (!captures) continue;
      cudaGraph_t graph;
      cudaGraphExec_t replay;
      check(cudaStreamEndCapture(space.cuda_stream(), &graph));
      check(cudaGraphInstantiate(&replay, graph, 0));
      check(cudaGraphLaunch(replay, space.cuda_stream()));
      if (KeepsAGraph && !first) first = replay;
      check(cudaGraphLaunch(first ? first : replay, space.cuda_stream()));
      expected += 50;
      if (replay != first) check(cudaGraphExecDestroy(replay));
      check(cudaGraphDestroy(graph));
    }
  };
  std::vector<Kokkos::Cuda> spaces;
  std::vector<Counter> counters;
  for (int index = 0; index < 4; ++index) {
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    spaces.emplace_back(stream), counters.emplace_back("counter");
  }
  add_one({}, Counter("warm up"));
  Kokkos::fence();
  std::vector<std::thread> threads;
  long expected[4] = {};
  for (int index = 0; index < 4; ++index)
    threads.emplace_back(work, spaces[index], counters[index], index == 0, std::ref(expected[index]));
  for (auto& thread : threads) thread.join();
  for (int index = 0; index < 4; ++index) {
    long counted;
    Kokkos::deep_copy(counted, counters[index]);
    if (counted != expected[index]) Kokkos::abort("a launch was lost");
  }
  std::printf("launched %ld\n", 1 + expected[0] / 2 + expected[1] + expected[2] + expected[3]);
}

// Each kernel waits until its thread has launched another, so a tool must not wait for the GPU meanwhile.
template <int Threads>
void handshakes(int seconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  const auto spaces = Kokkos::Experimental::partition_space(Kokkos::Cuda(), std::vector<int>(Threads, 1));
  Kokkos::View<long*, Kokkos::CudaHostPinnedSpace> rounds("rounds", spaces.size());
  const auto work = [&](int index, bool warms_up) {
    volatile long* const released = &rounds(index);
    for (long round = *released + 1; std::chrono::steady_clock::now() < end; ++round) {
      if (warms_up) *released = round;
      const Kokkos::RangePolicy<Kokkos::Cuda> one(spaces[index], 0, 1);
      Kokkos::parallel_for("wait", one, KOKKOS_LAMBDA(int) { while (*released < round) {} });
      Kokkos::parallel_for("next", one, KOKKOS_LAMBDA(int) {});
      *released = round;
      round % 100 ? spaces[index].fence("round") : Kokkos::fence("all");
      if (warms_up) break;
    }
  };
  // Loading a kernel's code waits for the GPU too.
  work(0, true);
  std::vector<std::thread> threads;
  for (size_t index = 0; index < spaces.size(); ++index) threads.emplace_back(work, index, false);
  for (auto& thread : threads) thread.join();
  std::printf("launched %ld\n", std::accumulate(rounds.data(), rounds.data() + Threads, 0L));
}

// Threads launch and copy on streams of their own, without graphs.
void launchers(int seconds) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  const auto spaces = Kokkos::Experimental::partition_space(Kokkos::Cuda(), std::vector<int>(8, 1));
  std::atomic<long> launched = 0;
  const auto work = [&](Kokkos::Cuda space, Counter counter) {
    for (long expected = 50, counted; std::chrono::steady_clock::now() < end; expected += 50, launched += 50) {
      for (int launch = 0; launch < 50; ++launch) add_one(space, counter);
      Kokkos::deep_copy(space, counted, counter), space.fence("round");
      if (counted != expected) Kokkos::abort("a launch was lost");
    }
  };
  std::vector<std::thread> threads;
  for (const auto& space : spaces) threads.emplace_back(work, space, Counter("counter"));
  for (auto& thread : threads) thread.join();
  std::printf("launched %ld\n", launched.load());
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  const std::map<std::string, void (*)(int)> habits = {
      {"idle", idle}, {"shapes", shapes}, {"quiet_threads", quiet_threads}, {"rare", rare},
      {"handshakes", handshakes<1>}, {"handshakes_of_four", handshakes<4>}, {"launchers", launchers},
      {"crowd", crowd<false>}, {"crowd_with_old_graph", crowd<true>}};
  if (argc != 3) return 2;
  habits.at(argv[1])(std::stoi(argv[2]));
}
