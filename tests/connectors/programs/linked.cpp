// A program with a tool linked in. Usage: linked TOOL [late]
#include <cstdio>
#include <kokkoscope/tools.hpp>

int main(int argc, char** argv) {
  const bool is_late = argc > 2 && argv[2][0] == 'l';
  bool runs = !is_late && Kokkoscope::use_tool(argv[1]);
  Kokkos::initialize(argc, argv);
  runs = runs || (is_late && Kokkoscope::use_tool(argv[1]));
  {
    Kokkos::View<double*> field("field", 1 << 17);
    Kokkos::Profiling::pushRegion("step");
    for (int step = 0; step < 3; step++)
      Kokkos::parallel_for("fill", field.size(), [=](int at) { field(at) += at; });  // at fill
    Kokkos::Profiling::popRegion();
    std::printf("tool: %d, last: %.0f\n", runs, field(field.size() - 1));
  }
  Kokkos::finalize();
}
