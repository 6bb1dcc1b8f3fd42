// Preloaded, it makes every new folder and file fail as on a full disk.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

int mkdir(const char* path, mode_t mode) {
  struct stat found;
  errno = stat(path, &found) == 0 ? EEXIST : ENOSPC;
  return -1;
}

int open64(const char* path, int flags, ...) {
  if (!(flags & O_CREAT)) return openat(AT_FDCWD, path, flags);
  errno = ENOSPC;
  return -1;
}
