// Preloaded into LAMMPS, makes one caller's AtomKokkos::sync or ::modified do nothing.
//   DROP_CALL=OFFSETS  the callers, by their offsets in liblammps, each followed by a comma
//   LIST_CALLS=FILE    appends "OFFSET NAME" for each caller
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

namespace {

bool is_dropped(void* caller, const char* name, int space) {
  static std::map<void*, bool> verdicts;
  const auto [verdict, is_new] = verdicts.emplace(caller, false);
  if (is_new) {
    Dl_info library;
    dladdr(caller, &library);
    const long offset = static_cast<char*>(caller) - static_cast<char*>(library.dli_fbase) - 1;
    const char *dropped = std::getenv("DROP_CALL"), *list = std::getenv("LIST_CALLS");
    char own[32];
    std::snprintf(own, sizeof own, "%#lx,", offset);
    verdict->second = dropped && std::strstr(dropped, own);
    if (FILE* file = list ? std::fopen(list, "a") : nullptr) {
      std::fprintf(file, "%#lx %s(%s)\n", offset, name, space ? "Device" : "Host");
      std::fclose(file);
    }
  }
  return verdict->second;
}

}  // namespace

#define INTERCEPT(name, symbol)                                                                   \
  extern "C" void symbol(void* atoms, int space, unsigned mask) {                                 \
    static const auto original = reinterpret_cast<decltype(&symbol)>(dlsym(RTLD_NEXT, #symbol));  \
    if (!is_dropped(__builtin_return_address(0), name, space)) original(atoms, space, mask);      \
  }

INTERCEPT("sync", _ZN9LAMMPS_NS10AtomKokkos4syncENS_14ExecutionSpaceEj)
INTERCEPT("modified", _ZN9LAMMPS_NS10AtomKokkos8modifiedENS_14ExecutionSpaceEj)
