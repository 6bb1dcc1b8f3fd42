// A library whose stream calls throw, to show that an exception passes through a stand-in.
#include <fstream>

extern "C" int count_failures(char* buffer, long bytes) {
  int failures = 0;
  std::ifstream empty("/dev/null");
  std::ofstream full("/dev/full");
  empty.exceptions(std::ios::failbit);
  full.exceptions(std::ios::badbit);
  try {
    empty.read(buffer, bytes);
  } catch (const std::ios::failure&) {
    ++failures;
  }
  try {
    full.write(buffer, bytes);
  } catch (const std::ios::failure&) {
    ++failures;
  }
  return failures;
}
