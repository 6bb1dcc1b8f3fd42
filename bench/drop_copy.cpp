// Preloaded into a program on the fake GPU, this stands between the backend and the sanitizer.
//
// With LIST_COPIES=FILE it appends the call stack of each copy between host and device, as offsets in the program.
// With DROP_COPY=OFFSET,OFFSET,... it leaves out those that are made below one of these return addresses.
#include "../fake-gpu/Kokkos_FakeGpu_Sanitizer.hpp"

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <set>
#include <string>

namespace {

KokkoscopeSanitizer real;
// The ends of the device's allocations, by their starts. Neither is destroyed, since statics may still free views.
auto& on_device = *new std::map<const char*, const char*>;
auto& listed = *new std::set<std::string>;

bool is_on_device(const void* address) {
  auto after = on_device.upper_bound(static_cast<const char*>(address));
  return after != on_device.begin() && address < std::prev(after)->second;
}

void* allocate(int space, const char* label, size_t bytes, size_t header_bytes, const KokkoscopeShape* shape) {
  auto* header = static_cast<char*>(real.allocate(space, label, bytes, header_bytes, shape));
  if (header && space == KOKKOSCOPE_DEVICE) on_device[header] = header + bytes;
  return header;
}

void deallocate(void* header) {
  on_device.erase(static_cast<char*>(header));
  real.deallocate(header);
}

bool is_dropped() {
  static const char *const list = std::getenv("LIST_COPIES"), *const drop = std::getenv("DROP_COPY");
  static const std::string dropped = std::string(",") + (drop ? drop : "") + ",";
  void* frames[12];
  std::string stack;
  for (int at = 0, count = backtrace(frames, 12); at < count; ++at) {
    char offset[24];
    std::snprintf(offset, sizeof offset, ",%zx,", reinterpret_cast<size_t>(frames[at]) - 1 - _r_debug.r_map->l_addr);
    if (dropped.find(offset) != std::string::npos) return true;
    stack += offset + 1;
  }
  if (std::FILE* file = list && listed.insert(stack).second ? std::fopen(list, "a") : nullptr) {
    std::fprintf(file, "%s\n", stack.c_str());
    std::fclose(file);
  }
  return false;
}

void copy(uint32_t instance, void* to, const void* from, size_t bytes) {
  if (is_on_device(to) == is_on_device(from) || !is_dropped()) real.copy(instance, to, from, bytes);
}

}  // namespace

extern "C" const KokkoscopeSanitizer* kokkoscope_sanitizer_v3() {
  real = *reinterpret_cast<const KokkoscopeSanitizer* (*)()>(dlsym(RTLD_NEXT, "kokkoscope_sanitizer_v3"))();
  static KokkoscopeSanitizer ours = real;
  ours.allocate = allocate, ours.deallocate = deallocate, ours.copy = copy;
  return &ours;
}
