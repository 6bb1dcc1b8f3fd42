// Kernels that take a given time by the GPU's own clock.
#pragma once

#include <Kokkos_Core.hpp>

__device__ inline void spin_for(unsigned microseconds) {
  unsigned long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < 1000ull * microseconds);
}

inline void spin(const char* label, const Kokkos::Cuda& space, unsigned microseconds) {
  Kokkos::parallel_for(label, Kokkos::RangePolicy<Kokkos::Cuda>(space, 0, 1),
                       [=] __device__(int) { spin_for(microseconds); });
}

inline void check(cudaError_t error) {
  if (error != cudaSuccess) Kokkos::abort(cudaGetErrorName(error));
}
