// A library that hands the BYTES at BUFFER to the system with CALL, AT its load or a call.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *variable, const char *value) { return strcmp(getenv(variable), value) == 0; }

static void transfer_if_at(const char *moment) {
  if (!is("AT", moment)) return;
  void *buffer = (void *)strtoull(getenv("BUFFER"), NULL, 10);
  const size_t bytes = strtoull(getenv("BYTES"), NULL, 10);
  FILE *in = fopen("/dev/zero", "r"), *out = tmpfile();
  setbuf(in, NULL), setbuf(out, NULL);
  const size_t moved = is("CALL", "fread")    ? fread(buffer, 1, bytes, in)
                       : is("CALL", "fwrite") ? fwrite(buffer, 1, bytes, out)
                       : is("CALL", "read")   ? (size_t)read(fileno(in), buffer, bytes)
                                              : (size_t)write(fileno(out), buffer, bytes);
  puts(moved == bytes ? "whole" : "cut short");
}

__attribute__((constructor)) static void at_load(void) { transfer_if_at("load"); }
void transfer(void) { transfer_if_at("call"); }
