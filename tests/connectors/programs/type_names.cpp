// Prints many kinds of type names, one a line: mangled, a tab, demangled by the C++ runtime.
#include <Kokkos_Core.hpp>
#include <Kokkos_DualView.hpp>
#include <array>
#include <complex>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <tuple>
#include <variant>
#include <vector>

#include "oracle.hpp"

template <class... T> void show() { (std::printf("%s\t%s\n", typeid(T).name(), demangled(typeid(T)).c_str()), ...); }
template <class T> void show(const T&) { show<T>(); }

struct Axpy { struct Tag {}; double scale; int run(int) const { return 0; } void reset() {} };
template <class...> struct List {};
template <class, class...> struct Head {};
template <auto...> struct Values {};
template <const int&> struct Bound {};
template <template <class...> class> struct Higher {};
enum Plain { first, second };
enum class Side : signed char { left = -1, right = 1 };
struct Point { int x; double y; };
int counter;
void advance(int) {}
namespace { struct Hidden {}; }
namespace sim { inline namespace v2 { struct [[gnu::abi_tag("fast")]] Tagged {}; void halt() {} } }
struct Größe {};
using Vector4 = float __attribute__((vector_size(16)));

// Each way to build a type from another, two deep: where the parentheses and spaces go.
template <class T> using Derived = List<T*, T* const, const T*, volatile T&, T&&, T[2], const T[2][3], T (*)[4], T (&)[5], T (*)[],
    T(), T (*)(T, ...), T (&)(int) noexcept, T Axpy::*, T (Axpy::*)(T) const, T (Axpy::*)() volatile&&, T (Axpy::*)() const noexcept,
    Head<T>, Head<List<T>>, List<T, T>>;
template <class... T> void show_each(List<T...>) { show<List<T>...>(); }
template <class... T> void show_derived() { (show_each(Derived<T>{}), ...); }

template <int levels> struct Nested { using type = List<typename Nested<levels - 1>::type, Values<levels>>; };
template <> struct Nested<0> { using type = Axpy; };

namespace sim {
template <class T> void by_value(T, const T*) { show([](int, T&) {}); }
template <class T> T* forwarded(T&&, const T&) { show([](int) {}); return nullptr; }
template <class... T> void pack(int, const T&...) { show([](T...) {}); }
template <class... T> void forwarded_pack(T&&...) { show([] {}); struct Local {}; show<List<Local, T...>>(); }
template <class... T> void pack_pattern(List<T*...>, std::tuple<List<T, T>...>) { show([] {}); }
template <class T, std::size_t n> void array(T (&)[n], Values<n + 1>, Values<(n > 2 ? -1 : n * 2)>) { show([] {}); }
template <class T> void dependent(T, typename T::value_type, std::enable_if_t<std::is_class_v<T> && !std::is_enum<T>::value>* = 0) { show([] {}); }
template <class T> auto deduced(T t, Values<sizeof(T)>) -> decltype(t.size() + static_cast<long>(t[0])) { show([] {}); return 0; }
template <class... T> void folded(List<T...>, Values<sizeof...(T)>, Values<(sizeof(T) + ... + 0)>) { show([] {}); }
template <template <class...> class C, class T> void higher(C<T>) { show([](C<T>) {}); }
template <class F> void wrap(const F& body) { show([body](int) {}); }
static void file_local(double (*)(int), ...) { show([] {}); }
std::string tagged_result() { show([] {}); return {}; }
inline void defaulted(int = (show([] {}), 0)) {}
inline auto in_variable = [](int) {};

template <int rank, class Space> struct Mesh {
  int in_member = (show([] {}), 0);
  struct { int x; } unnamed;
  Mesh() { show([](int) {}); show(unnamed); }
  template <class T> explicit Mesh(T) { show([](T) {}); }
  ~Mesh() { show([] {}); }
  void refine() const& { show([](int) {}); show([](int, double&, bool) {}); }
  void operator()(Axpy::Tag, int) && { show([] {}); }
  template <class T> bool operator<(T) { show([] {}); return true; }
  template <class T> operator T*() { show([] {}); return nullptr; }
  operator bool() const { show([] {}); return true; }
  static void* operator new[](std::size_t bytes) { show([] {}); return ::operator new[](bytes); }
};
}  // namespace sim

void values() {
  show<Values<1.5, -2.f>, Values<Point{1, 2.0}>, Values<std::array<int, 2>{3, 4}>, Values<u8'z'>>();
  show<Values<0, -7, 1u, -2l, 3ul, -4ll, 5ull, true, false>, Values<'z', L'z', u'z', U'z', short{-3}, std::uint8_t{200}>>();
  show<Values<second, Side::left, nullptr, __int128{1} << 100>, Values<>, Values<static_cast<int*>(nullptr)>, Bound<counter>>();
  show<Values<&counter, &advance, &sim::halt, &Axpy::scale, &Axpy::run, &Axpy::reset>, Higher<std::vector>, Higher<List>>();
}

void library_types() {
  show<std::string, std::vector<std::complex<double>>, std::map<std::string, std::unique_ptr<int[]>>, std::allocator<int>>();
  show<std::function<void(const Axpy&)>, std::tuple<>, std::variant<int, std::array<float, 3>>, std::make_index_sequence<40>>();
  using Grid = Kokkos::View<const double* [3], Kokkos::LayoutLeft, Kokkos::OpenMP, Kokkos::MemoryTraits<Kokkos::Unmanaged>>;
  using Tiles = Kokkos::MDRangePolicy<Kokkos::Rank<3, Kokkos::Iterate::Left>, Axpy::Tag, Kokkos::IndexType<long>>;
  show<Grid, Tiles, Kokkos::View<float**>, Kokkos::DualView<int*>, Kokkos::TeamPolicy<>::member_type, Kokkos::MinLoc<double, int>>();
  show<List<Kokkos::Impl::ViewCopy<Grid, Grid, Kokkos::LayoutRight, Kokkos::Serial, 2, long>*>, Grid::traits>();
}

void local_types() {
  const std::vector<int> numbers;
  int three[3] = {};
  sim::by_value(Kokkos::View<double*>{}, static_cast<Kokkos::View<double*>*>(nullptr));
  sim::forwarded(1.0, 1.0);
  sim::pack(0);
  sim::pack(0, 1.f, numbers, three);
  sim::forwarded_pack();
  sim::forwarded_pack(1, numbers, three, advance, "text");
  sim::pack_pattern(List<int*, Axpy*>{}, std::tuple<List<int, int>, List<Axpy, Axpy>>{});
  sim::array(three, {}, {});
  sim::dependent(numbers, 0);
  sim::deduced(numbers, {});
  sim::folded(List<int, char>{}, {}, {});
  sim::higher(List<int>{});
  sim::wrap([](int) {});
  show([](auto, const auto&) {});
  sim::file_local(nullptr);
  sim::tagged_result();
  sim::defaulted();
  show(sim::in_variable);
  sim::Mesh<3, Kokkos::OpenMP> mesh, other(1.0);
  mesh.refine();
  std::move(other)(Axpy::Tag{}, mesh.operator<(1) + mesh.operator bool() + !static_cast<int*>(mesh));
  ::operator delete[](decltype(mesh)::operator new[](1));
  [] { [](auto x) mutable { sim::wrap([x] {}); }(1); }();
  { struct Twin {}; show<Twin>(); }
  { struct Twin { enum Kind {}; }; show<Twin, Twin::Kind>(); }
}

int main() {
  show<Axpy, Axpy::Tag, Plain, Hidden, sim::Tagged, Größe, List<>, Nested<40>::type>();
#ifdef __x86_64__
  show<List<__float128>>();
#endif
  show<List<signed char, unsigned short, long double, unsigned __int128, _Complex double, Vector4, int* __restrict*>>();
  show_derived<int, Hidden, const char*, void (*)(int), int(*)[3], int Axpy::*, void (Axpy::*)() const>();
  values();
  library_types();
  local_types();
  show([](int) {});
}
