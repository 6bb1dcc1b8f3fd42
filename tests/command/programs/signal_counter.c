// Prints the value of each signal that it gets. Usage: signal_counter SIGNAL COUNT [full]
//
// The program prints an empty line when it is ready, and ends after COUNT signals and any that follow at once.
// With "full", its queue has no room until it has read a line.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

int main(int argc, char** argv) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, atoi(argv[1]));
  sigprocmask(SIG_BLOCK, &set, NULL);
  struct rlimit room;
  getrlimit(RLIMIT_SIGPENDING, &room);
  if (argc > 3) setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, room.rlim_max});
  puts("");
  fflush(stdout);
  if (argc > 3) getchar(), setrlimit(RLIMIT_SIGPENDING, &room);

  const struct timespec for_expected = {20, 0}, for_surplus = {0, 300000000};
  siginfo_t info;
  for (int left = atoi(argv[2]); sigtimedwait(&set, &info, left > 0 ? &for_expected : &for_surplus) > 0; --left)
    printf("%d\n", info.si_code == SI_QUEUE ? info.si_value.sival_int : -1);
}
