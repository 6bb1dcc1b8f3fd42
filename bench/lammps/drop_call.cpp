// Preloaded into LAMMPS, takes one caller's sync, mark, fence or barrier away, or makes its atomic a plain update.
//   DROP_CALL=OFFSETS  the callers, by their offsets in liblammps, each followed by a comma
//   LIST_CALLS=FILE    appends "OFFSET NAME" for each caller
//
// A call that is kept must be a tail call, so that the sanitizer sees LAMMPS as its caller.
#include <dlfcn.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unordered_map>

namespace Kokkoscope::Impl {
[[gnu::weak]] bool ask_if_device() noexcept;
}

namespace {

bool is_dropped(void* caller, const char* name) {
  // Kokkos still fences while the program's statics are destroyed.
  static auto& verdicts = *new std::unordered_map<void*, bool>;
  const auto [verdict, is_new] = verdicts.try_emplace(caller, false);
  if (is_new) {
    Dl_info library;
    dladdr(caller, &library);
    if (!std::strstr(library.dli_fname, "liblammps")) return false;
    // The host counts references with atomics.
    if (std::strcmp(name, "atomic") == 0 && !Kokkoscope::Impl::ask_if_device()) return false;
    const long offset = static_cast<char*>(caller) - static_cast<char*>(library.dli_fbase) - 1;
    const char *dropped = std::getenv("DROP_CALL"), *list = std::getenv("LIST_CALLS");
    char own[32];
    std::snprintf(own, sizeof own, "%#lx,", offset);
    verdict->second = dropped && std::strstr(dropped, own);
    if (FILE* file = list ? std::fopen(list, "a") : nullptr) {
      std::fprintf(file, "%#lx %s\n", offset, name);
      std::fclose(file);
    }
  }
  return verdict->second;
}

}  // namespace

#define INTERCEPT(name, Result, symbol, parameters, arguments, instead)                          \
  extern "C" Result symbol parameters {                                                          \
    static const auto original = reinterpret_cast<decltype(&symbol)>(dlsym(RTLD_NEXT, #symbol)); \
    if (is_dropped(__builtin_return_address(0), name)) return instead;                           \
    return original arguments;                                                                   \
  }

#define OF_ATOMS(name, symbol)                                                                              \
  INTERCEPT(space ? name "(Device)" : name "(Host)", void, symbol, (void* atoms, int space, unsigned mask), \
            (atoms, space, mask), void())

OF_ATOMS("sync", _ZN9LAMMPS_NS10AtomKokkos4syncENS_14ExecutionSpaceEj)
OF_ATOMS("modified", _ZN9LAMMPS_NS10AtomKokkos8modifiedENS_14ExecutionSpaceEj)

INTERCEPT("fence", void, _ZN6Kokkos5fenceERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE,
          (void* label), (label), void())
INTERCEPT("fence", void, _ZNK10Kokkoscope7FakeGpu5fenceERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE,
          (void* instance, void* label), (instance, label), void())
INTERCEPT("barrier", void, _ZN10Kokkoscope4Impl7barrierEv, (), (), void())

extern "C" [[gnu::weak]] void __tsan_read4(void*), __tsan_read8(void*), __tsan_write4(void*), __tsan_write8(void*);

template <class Value, class Change>
Value update_plainly(Value* address, const Change& change) {
  sizeof(Value) == 4 ? __tsan_read4(address) : __tsan_read8(address);
  const Value old = *address;
  sizeof(Value) == 4 ? __tsan_write4(address) : __tsan_write8(address);
  *address = change(old);
  return old;
}

INTERCEPT("atomic", std::uint32_t, __tsan_atomic32_fetch_add, (std::uint32_t* address, std::uint32_t value, int order),
          (address, value, order), update_plainly(address, [&](auto old) { return old + value; }))

// Kokkos updates floating-point numbers so. Kernels run on one thread, so the comparison always holds.
#define COMPARE_EXCHANGE(bits)                                                                                  \
  INTERCEPT("atomic", int, __tsan_atomic##bits##_compare_exchange_strong,                                       \
            (std::uint##bits##_t* address, void* old, std::uint##bits##_t value, int order, int failure_order), \
            (address, old, value, order, failure_order), (update_plainly(address, [&](auto) { return value; }), 1))

COMPARE_EXCHANGE(32)
COMPARE_EXCHANGE(64)
