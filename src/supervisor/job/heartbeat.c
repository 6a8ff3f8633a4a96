#include "supervisor/job/heartbeat.h"
#include "supervisor/base/memory.h"
#include <errno.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/time.h>

enum { BEAT_SECONDS = 3, LONGEST_STEP_MS = 2000 };

static volatile sig_atomic_t files[2], file_count;

static void beat(int signal_number) {
  int saved = errno;
  (void)signal_number;
  for (int i = 0; i < file_count; i++) futimens(files[i], NULL);
  errno = saved;
}

void heartbeat_add(int file) {
  if (file_count == COUNT_OF(files)) abort();
  files[file_count] = file;
  file_count++;
  struct sigaction action = {.sa_handler = beat, .sa_flags = SA_RESTART};
  sigaddset(&action.sa_mask, SIGALRM);
  sigaction(SIGALRM, &action, NULL);
  sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{BEAT_SECONDS, 0}, {BEAT_SECONDS, 0}}, NULL);
}

void heartbeat_stop(void) { file_count = 0; }

int64_t file_stamp(int file) {
  struct stat status;
  return fstat(file, &status) ? 0 : status.st_mtim.tv_sec * 1000 + status.st_mtim.tv_nsec / 1000000;
}

bool heartbeat_is_lost(Listener *listener, int64_t stamp, int64_t now_ms) {
  int64_t step = now_ms - listener->looked_ms;
  listener->silent_ms += step < LONGEST_STEP_MS ? step : LONGEST_STEP_MS;
  if (stamp != listener->stamp) listener->silent_ms = 0;
  listener->stamp = stamp;
  listener->looked_ms = now_ms;
  return listener->silent_ms > SILENCE_LIMIT_MS;
}
