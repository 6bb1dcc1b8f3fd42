// Answers a tool that hands its work over, as a copy of the sanitizer does. ANSWER is 0 or 1.
#include <stdbool.h>
#include <stdio.h>

void kokkosp_init_library(void) {}

bool kokkoscope_sanitizer_report_v1(int format) {
  fprintf(stderr, "asked for %d, answered %d\n", format, ANSWER);
  return ANSWER;
}
