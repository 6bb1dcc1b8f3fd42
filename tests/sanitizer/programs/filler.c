/* A library without instrumentation. Every other value that it writes is zero. */
void fill(int* values, int count, int first) {
  for (int i = 0; i < count; ++i) values[i] = i % 2 ? first + i : 0;
}
