// This runs on the GPU before each access of a watched kernel to global memory. probe.rs has the host's half.
// `make kernel-patch` compiles it to patch.fatbin, so that building Kokkoscope needs no CUDA.
#include <cstdint>

struct Entry {
  uint64_t start, end;
  // Each word has a byte here, with a bit for each of its bytes that is stale. The pointer is null if none is.
  volatile uint8_t* stale;
  // The lowest stale word that was read, above the value that it had.
  unsigned long long stale_read;
  volatile uint64_t was_written;
};

constexpr uint32_t READ = 1, WRITE = 2;

// The first entry of the table has the number of the others as its `end`. The others are sorted by address.
extern "C" __device__ __noinline__ int kokkoscope_access(void* table, uint64_t, void* pointer, uint32_t bytes,
                                                         uint32_t flags, const void*) {
  if (table == nullptr) return 0;
  Entry* view = static_cast<Entry*>(table);
  const uint64_t address = reinterpret_cast<uint64_t>(pointer);
  for (uint32_t left = view->end; left > 0;) {
    const uint32_t step = (left + 1) / 2;
    if (view[step].start <= address) view += step, left -= step;
    else left = step - 1;
  }
  if (view == table || address + bytes > view->end) return 0;
  if (flags & WRITE && !view->was_written) view->was_written = 1;
  if (view->stale == nullptr) return 0;

  const uint64_t offset = address - view->start;
  const uint32_t used = bytes < 4 ? ((1u << bytes) - 1) << offset % 4 : 15;
  for (uint64_t word = offset / 4; 4 * word < offset + bytes; ++word) {
    const uint32_t stale = view->stale[word];
    if (flags & READ && stale & used && word < view->stale_read >> 32)
      atomicMin(&view->stale_read, word << 32 | reinterpret_cast<volatile uint32_t*>(view->start)[word]);
    if (flags & WRITE && stale) view->stale[word] = 0;
  }
  return 0;
}
