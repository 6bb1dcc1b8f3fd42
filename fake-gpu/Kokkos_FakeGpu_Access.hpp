// The checks of a view's side and of its indices, which run inline at each access to an element.
//
// In an instrumented program, each load costs a call of the sanitizer, and after each opaque call the compiler loads
// everything again. So the checks load the extents in assembly, and report through functions that claim to be `const`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

namespace Kokkos {
template <class AccessSpace, class MemorySpace>
struct SpaceAccessibility;

namespace Impl {
union SharedAllocationTracker;
}
}  // namespace Kokkos

#define KOKKOSCOPE_INLINE __attribute__((always_inline)) inline

namespace Kokkoscope::Impl {

// The three reporting functions return 0, and the program goes on. The compiler would drop the call of a `const`
// function, so `keep` uses its result.
//
// `message` is Kokkos's own, which users search for. `record` and `data` are null where Kokkos does not pass them.
[[gnu::const, gnu::cold]] int wrong_side(const char* message, std::uintptr_t record, const void* data) noexcept;
// This form only notifies the sanitizer, and never aborts.
[[gnu::const, gnu::cold]] int wrong_side_at(const void* data) noexcept;
// The variable arguments are the index of each dimension, and then the extent of each.
[[gnu::const, gnu::cold]] int index_outside(const void* data, std::size_t offset, std::size_t element_bytes, int rank,
                                            ...) noexcept;

KOKKOSCOPE_INLINE const void* address_of(const volatile void* data) { return const_cast<const void*>(data); }

KOKKOSCOPE_INLINE void keep(int result) { asm volatile("" : : "r"(result)); }

// Adding the result to an index makes the element's address depend on it, so the access cannot move before the call.
template <class First, class... Others>
KOKKOSCOPE_INLINE void keep(int result, First& first, Others&...) {
  if constexpr (std::is_const_v<First>) {
    keep(result);
  } else {
    first = static_cast<First>(first + result);
  }
}

template <std::size_t... Word>
KOKKOSCOPE_INLINE void load_words(std::uint64_t* to, const void* from, std::index_sequence<Word...>) {
  using Aliasing [[gnu::may_alias]] = std::uint64_t;
  [[maybe_unused]] const auto load = [](const Aliasing& word) __attribute__((always_inline)) {
    // A local variable is not instrumented, unless an asm statement names it.
    if (__builtin_object_size(&word, 0) != SIZE_MAX) return std::uint64_t(word);
    std::uint64_t value;
#if defined(__x86_64__)
    asm("mov{q %1, %0| %0, %1}" : "=r"(value) : "m"(word));
#elif defined(__aarch64__)
    asm("ldr %0, %1" : "=r"(value) : "m"(word));
#else
    value = word;
#endif
    return value;
  };
  ((to[Word] = load(static_cast<const Aliasing*>(from)[Word])), ...);
}

// Returns a copy whose loads are not instrumented. The compiler keeps only the loads of the words that are used.
template <class Value>
KOKKOSCOPE_INLINE decltype(auto) uninstrumented_copy(const Value& value) {
#if defined(__OPTIMIZE__) && (defined(__clang__) || __GNUC__ >= 11)
  if constexpr (std::is_trivially_copyable_v<Value> && sizeof(Value) % 8 == 0) {
    struct {
      std::uint64_t all[sizeof(Value) / 8];
    } words;
    load_words(words.all, &value, std::make_index_sequence<sizeof(Value) / 8>());
    return __builtin_bit_cast(Value, words);
  } else
#endif
    return (value);
}

KOKKOSCOPE_INLINE std::uintptr_t record_of(const Kokkos::Impl::SharedAllocationTracker& tracker) {
  std::uint64_t bits;
  load_words(&bits, &tracker, std::index_sequence<0>());
  return bits;
}

template <class Extent, class Offset, class Data, std::size_t... Dimension, class... Index>
KOKKOSCOPE_INLINE void check_indices(const Extent& extent, const Offset& offset, const Data& data,
                                     std::index_sequence<Dimension...>, Index&... index) {
  if (__builtin_expect((... || (std::size_t(index) >= std::size_t(extent(Dimension)))), 0)) {
    const auto* first = data();
    keep(index_outside(address_of(first), offset(index...),
                       sizeof *first, sizeof...(Index), std::int64_t(index)..., std::size_t(extent(Dimension))...),
         index...);
  }
}

// Checks the indices of a view of Kokkos 4. A specialized view, or a call with more indices than dimensions, takes the
// empty overload below.
template <class Map, class... Index, class = decltype(std::declval<const Map&>().m_impl_offset(Index()...)),
          class = std::enable_if_t<sizeof...(Index) == Map::Rank>>
KOKKOSCOPE_INLINE void check_bounds(int, const Map& map, Index&... index) {
  const auto& offset = uninstrumented_copy(map.m_impl_offset);
  check_indices([&](std::size_t dimension) __attribute__((always_inline)) { return offset.m_dim.extent(dimension); },
                offset, [&]() __attribute__((always_inline)) { return map.data(); },
                std::index_sequence_for<Index...>(), index...);
}

template <class... Others>
KOKKOSCOPE_INLINE void check_bounds(long, const Others&...) {}

template <class Memory>
KOKKOSCOPE_INLINE constexpr bool is_wrong_side() {
  constexpr bool on_host_ok = Kokkos::SpaceAccessibility<Kokkos::HostSpace, Memory>::accessible;
  constexpr bool on_device_ok = Kokkos::SpaceAccessibility<FakeGpuSpace, Memory>::accessible;
  return !__builtin_is_constant_evaluated() && !(on_device() ? on_device_ok : on_host_ok);
}

template <class Handle, class = void>
constexpr bool holds_pointer = std::is_pointer_v<Handle>;
template <class Handle>
constexpr bool holds_pointer<Handle, std::enable_if_t<std::is_pointer_v<decltype(std::declval<Handle>().get())>>> = true;

template <class Memory, class Handle, class Map, class... Index>
KOKKOSCOPE_INLINE void check_mdspan_now(const Handle& handle, [[maybe_unused]] const Map& instrumented_map, Index&... index) {
  const auto data = [&]() __attribute__((always_inline)) {
    if constexpr (std::is_pointer_v<Handle>) {
      return handle;
    } else {
      return handle.get();
    }
  };
  if (is_wrong_side<Memory>()) keep(wrong_side_at(address_of(data())));
  if constexpr (sizeof...(Index) > 0 && (... && std::is_integral_v<Index>)) {
    const auto& map = uninstrumented_copy(instrumented_map);
    check_indices([&](std::size_t dimension) __attribute__((always_inline)) { return map.extents().extent(dimension); },
                  [&](auto... all) __attribute__((always_inline)) { return map(typename Map::index_type(all)...); },
                  data, std::index_sequence_for<Index...>(), index...);
  }
}

// Checks a view of Kokkos 5, whose handle is a pointer or holds one. Kokkos 5 passes neither the handle nor the indices
// to `check_access`.
template <class Memory, class Handle, class Map, class... Index>
KOKKOSCOPE_INLINE constexpr void check_mdspan([[maybe_unused]] const Handle& handle, [[maybe_unused]] const Map& map,
                                              [[maybe_unused]] Index&... index) {
#ifdef KOKKOSCOPE_INSTRUMENTED
  if constexpr (holds_pointer<Handle>) {
    if (!__builtin_is_constant_evaluated()) check_mdspan_now<Memory>(handle, map, index...);
  }
#endif
}

// `check_access` replaces Kokkos's own check, which names no line, and in a kernel no view.
template <class Memory>
KOKKOSCOPE_INLINE constexpr void check_access(const char* message) {
  if (is_wrong_side<Memory>()) keep(wrong_side(message, 0, nullptr));
}

template <class Memory>
KOKKOSCOPE_INLINE constexpr void check_access(const Kokkos::Impl::SharedAllocationTracker& tracker) {
  if (is_wrong_side<Memory>()) keep(wrong_side(nullptr, record_of(tracker), nullptr));
}

template <class Memory, class Track, class Map, class... Index>
KOKKOSCOPE_INLINE void check_access(const char* message, const Track& track, const Map& map,
                                    [[maybe_unused]] Index&... index) {
  if (is_wrong_side<Memory>()) {
    const auto* data = address_of(map.data());
    if constexpr (std::is_same_v<Track, Kokkos::Impl::SharedAllocationTracker>) {
      keep(wrong_side(message, record_of(track), data));
    } else {
      keep(wrong_side(message, record_of(track.m_tracker), data));
    }
  }
#ifdef KOKKOSCOPE_INSTRUMENTED
  if constexpr (sizeof...(Index) > 0) check_bounds(0, map, index...);
#endif
}

}  // namespace Kokkoscope::Impl

#undef KOKKOSCOPE_INLINE
