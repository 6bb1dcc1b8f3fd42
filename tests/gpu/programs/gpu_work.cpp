// CUDA work of known length. Usage: gpu_work spin|mixed COUNT
//
// spin   COUNT Kokkos kernels that each take 100 us by the GPU's own clock
// mixed  COUNT rounds of: two streams at once, a Kokkos kernel with three device kernels behind it,
//        a copy, a raw launch in a region, and the replay of a captured graph
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <string>

#include "gpu_spin.hpp"

__global__ void raw_spin(unsigned microseconds) { spin_for(microseconds); }

void mixed(int rounds) {
  const Kokkos::Cuda main;
  const auto streams = Kokkos::Experimental::partition_space(main, 1, 1);
  Kokkos::View<double*, Kokkos::CudaSpace> on_device("on_device", 1 << 17);
  Kokkos::View<double*, Kokkos::CudaHostPinnedSpace> pinned("pinned", 1 << 17);

  // Kokkos sets things up at the first launch, which a capture would not allow.
  spin("warm up", main, 1);
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  check(cudaStreamBeginCapture(main.cuda_stream(), cudaStreamCaptureModeGlobal));
  spin("captured", main, 40);
  spin("captured", main, 40);
  check(cudaStreamEndCapture(main.cuda_stream(), &graph));
  check(cudaGraphInstantiate(&replay, graph, 0));

  for (int round = 0; round < rounds; ++round) {
    Kokkos::Profiling::pushRegion("round");
    spin("left", streams[0], 200);
    spin("right", streams[1], 300);
    Kokkos::fence("join streams");

    uint64_t id = 0;
    Kokkos::Tools::beginParallelFor("three in one", Kokkos::Tools::Experimental::device_id(main), &id);
    for (int part = 0; part < 3; ++part) raw_spin<<<1, 1, 0, main.cuda_stream()>>>(50);
    Kokkos::Tools::endParallelFor(id);

    Kokkos::deep_copy(main, pinned, on_device);
    raw_spin<<<1, 1, 0, main.cuda_stream()>>>(70);
    check(cudaGraphLaunch(replay, main.cuda_stream()));
    Kokkos::fence("end round");
    Kokkos::Profiling::popRegion();
  }
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
}

int main(int argc, char** argv) {
  Kokkos::ScopeGuard kokkos(argc, argv);
  if (argc != 3) return 2;
  const int count = std::stoi(argv[2]);
  if (std::string(argv[1]) == "mixed") {
    mixed(count);
  } else {
    // No fence at the end: a tool must count the kernels that still run at finalize.
    for (int launch = 0; launch < count; ++launch) spin("spin", Kokkos::Cuda(), 100);
  }
  std::puts("done");
}
