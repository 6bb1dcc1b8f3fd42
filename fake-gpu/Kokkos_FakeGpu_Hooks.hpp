// The calls that `kokkoscope fake-kokkos` adds to Kokkos's own code, for the events that a backend does not see.
#pragma once

#include <FakeGpu/Kokkos_FakeGpu_Sanitizer.hpp>

#include <cstddef>
#include <new>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>

namespace Kokkoscope::Impl {

// HostSpace allocates with these two functions. `logical_bytes` leaves out Kokkos's header, and is 0 if there is none.
void* allocate_on_host(const char* label, std::size_t logical_bytes, std::size_t bytes, std::align_val_t, std::nothrow_t);
void deallocate_on_host(void* header, std::align_val_t, std::nothrow_t);

// The copy engine reaches all memory. Its copies and fills without an instance end before they return.
void copy(void* to, const void* from, std::size_t bytes);
void zero(void* to, std::size_t bytes);

template <class Execution>
void copy(const Execution&, void* to, const void* from, std::size_t bytes) {
  copy(to, from, bytes);
}

template <class Execution>
void zero(const Execution&, void* to, std::size_t bytes) {
  zero(to, bytes);
}

// The next allocation of this thread is that of a view of this shape.
void expect_shape(const KokkoscopeShape&);

template <class Value, class Map>
void expect_view(const Map& map) {
  KokkoscopeShape shape{sizeof(Value), Map::Rank, {}, {}};
  std::size_t strides[9] = {};
  map.stride(strides);
  for (std::size_t at = 0; at != shape.rank; ++at) {
    shape.strides[at] = strides[at];
    shape.extents[at] = map.extent(at);
  }
  expect_shape(shape);
}

template <class Value, class Map>
void expect_mdspan(const Map& map) {
  KokkoscopeShape shape{sizeof(Value), Map::extents_type::rank(), {}, {}};
  if constexpr (Map::extents_type::rank() > 0 && Map::extents_type::rank() <= 8 && Map::is_always_strided()) {
    for (std::size_t at = 0; at != shape.rank; ++at) {
      shape.strides[at] = map.stride(at);
      shape.extents[at] = map.extents().extent(at);
    }
  } else {
    shape.rank = 0;
  }
  expect_shape(shape);
}

template <class View>
std::size_t bytes_of(const View& view) {
  return view.span() * sizeof(*view.data());
}

// `create_mirror_view` and its relatives hold one of these. The first allocation meanwhile is the mirror of `source`.
class MirrorScope {
  const void* source;
  std::size_t bytes;

  MirrorScope(const void* source, std::size_t bytes);

 public:
  template <class View>
  explicit MirrorScope(const View& view) : MirrorScope(address_of(view.data()), bytes_of(view)) {}
  ~MirrorScope();
};

// `resize` holds one of these, since its copy may take stale elements along that are never used.
struct ResizeScope {
  ResizeScope();
  ~ResizeScope();
};

void notify_dual_view(KokkoscopeDualViewEvent, const void* host, const void* device, std::size_t bytes, const void* flags);

template <class Host, class Device, class Flags>
void dual_view(KokkoscopeDualViewEvent event, const Host& host, const Device& device, const Flags& flags) {
  if (bytes_of(host) != bytes_of(device)) return;
  notify_dual_view(event, address_of(host.data()), address_of(device.data()), bytes_of(host), flags.data());
}

// Returns `made`, which a DualView has just made from its other side, the last of the `arguments`.
template <class Flags, class Made, class... Arguments>
Made new_side(const Flags& flags, Made made, const Arguments&... arguments) {
  const auto& other = std::get<sizeof...(Arguments) - 1>(std::tie(arguments...));
  if constexpr (Kokkos::SpaceAccessibility<Kokkos::HostSpace, typename Made::memory_space>::accessible) {
    dual_view(KOKKOSCOPE_MADE, made, other, flags);
  } else {
    dual_view(KOKKOSCOPE_MADE, other, made, flags);
  }
  return made;
}

template <class Flags, class... Arguments>
auto mirror_side(const Flags& flags, const Arguments&... arguments) {
  return new_side(flags, create_mirror_view(arguments...), arguments...);
}

template <class Flags, class... Arguments>
auto copied_side(const Flags& flags, const Arguments&... arguments) {
  return new_side(flags, create_mirror_view_and_copy(arguments...), arguments...);
}

void begin_kernel(const char* label, const char* functor_type, const char* tag_type);
void end_kernel();
void push_region(const char* label);
void pop_region();

template <class Functor, class Tag>
void begin_kernel(const std::string& label) {
#ifdef __cpp_rtti
  begin_kernel(label.c_str(), typeid(Functor).name(), std::is_void_v<Tag> ? nullptr : typeid(Tag).name());
#else
  begin_kernel(label.c_str(), "", nullptr);
#endif
}

}  // namespace Kokkoscope::Impl
