#include "supervisor/job/run_dir.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/base/words.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATE "state"
#define DOORBELL "doorbell"
#define JOURNAL "journal-"

// These locks belong to the open file, so they pass through fork, and they work on NFS.
static bool lock(int file) { return !fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}); }

static bool is_locked(int file) {
  struct flock probe = {.l_type = F_RDLCK};
  return fcntl(file, F_OFD_GETLK, &probe) || probe.l_type != F_UNLCK;
}

bool run_dir_open(RunDir *dir, const char *path, bool create) {
  struct stat status;
  if (create) mkdir(path, S_IRWXU);
  *dir = (RunDir){xstrdup(path), open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
  if (!fstat(dir->descriptor, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)))
    return true;
  run_dir_close(dir);
  return false;
}

void run_dir_close(RunDir *dir) {
  close(dir->descriptor);
  free(dir->path);
  *dir = (RunDir){NULL, -1};
}

void journals_visit(const RunDir *dir, void (*visit)(void *context, const char *name), void *context) {
  int descriptor = openat(dir->descriptor, ".", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  DIR *listing = fdopendir(descriptor);
  for (const struct dirent *entry; (entry = readdir(listing));)
    if (starts_with(entry->d_name, JOURNAL)) visit(context, entry->d_name);
  closedir(listing);
}

static void remove_file(void *dir, const char *name) { unlinkat(((const RunDir *)dir)->descriptor, name, 0); }

void run_dir_remove(const RunDir *dir) {
  journals_visit(dir, remove_file, (void *)dir);
  remove_file((void *)dir, DOORBELL);
  remove_file((void *)dir, STATE);
  rmdir(dir->path);
}

int run_dir_claim(const RunDir *dir) {
  int state_file = openat(dir->descriptor, STATE, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (state_file < 0) return COLLECTOR_FAILED;
  int result = lock(state_file) ? state_file : errno == EAGAIN || errno == EACCES ? COLLECTOR_EXISTS : COLLECTOR_FAILED;
  if (result == state_file) {
    if (lseek(state_file, 0, SEEK_END) > 0) journals_visit(dir, remove_file, (void *)dir);
    mkfifoat(dir->descriptor, DOORBELL, S_IRUSR | S_IWUSR);
    // Writing the state now reserves its room on the disk.
    if (state_publish(state_file, (JobState){.phase = JOB_RUNNING})) return state_file;
    result = COLLECTOR_FAILED;
  }
  close(state_file);
  return result;
}

bool state_publish(int state_file, JobState state) {
  bool written = pwrite(state_file, &state, sizeof state, 0) == sizeof state;
  close(dup(state_file)); // NFS sends writes at a close
  return written;
}

JobState state_read(const RunDir *dir) {
  JobState state = {.phase = JOB_RUNNING};
  int file = openat(dir->descriptor, STATE, O_RDONLY | O_CLOEXEC); // each time, since NFS refreshes at an open
  if (file < 0) return (JobState){.phase = errno == ENOENT || errno == ESTALE ? JOB_ORPHANED : JOB_RUNNING};
  bool alive = is_locked(file);
  if (read(file, &state, sizeof state) != sizeof state) state.phase = JOB_RUNNING;
  if (!alive && state.phase != JOB_REPORTED) state.phase = JOB_ORPHANED;
  close(file);
  return state;
}

int doorbell_open(const RunDir *dir) { return openat(dir->descriptor, DOORBELL, O_RDWR | O_NONBLOCK | O_CLOEXEC); }

void doorbell_ring(int doorbell) {
  if (write(doorbell, "", 1) < 0) return; // the collector also looks by itself
}

void doorbell_wait(int doorbell, int timeout_ms) {
  char rings[4096];
  poll(&(struct pollfd){doorbell, POLLIN, 0}, 1, timeout_ms);
  while (read(doorbell, rings, sizeof rings) == sizeof rings) continue;
}

int journal_create(const RunDir *dir) {
  char *name = xasprintf(JOURNAL "%016llx", (unsigned long long)random_number());
  int journal = openat(dir->descriptor, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  free(name);
  if (journal >= 0) lock(journal);
  return journal;
}

size_t journal_read(const RunDir *dir, const char *name, size_t offset, char **bytes, size_t size, bool *alive) {
  int file = openat(dir->descriptor, name, O_RDONLY | O_CLOEXEC);
  *alive = file >= 0 && is_locked(file);
  if (file < 0) return 0;
  ssize_t more = lseek(file, 0, SEEK_END) - (off_t)offset;
  if (more > 0) {
    *bytes = xrealloc(*bytes, size + more);
    more = pread(file, *bytes + size, more, (off_t)offset);
  }
  close(file);
  return more > 0 ? more : 0;
}
