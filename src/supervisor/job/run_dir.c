#include "supervisor/job/run_dir.h"
#include "supervisor/base/memory.h"
#include "supervisor/base/system.h"
#include "supervisor/base/words.h"
#include "supervisor/job/heartbeat.h"
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATE "state"
#define DOORBELL "doorbell"
#define JOB_LINK "job"
#define NODE_FILE "node-"
#define QUESTIONS "questions"
#define ANSWER "answer"
#define NEW_ANSWER "answer.new"
#define JOURNAL "journal-"

// These locks belong to the open file, so they pass through fork.
static bool lock(int file) { return !fcntl(file, F_OFD_SETLK, &(struct flock){.l_type = F_WRLCK}); }

static bool is_locked(int file) {
  struct flock probe = {.l_type = F_RDLCK};
  return fcntl(file, F_OFD_GETLK, &probe) || probe.l_type != F_UNLCK;
}

bool run_dir_open(RunDir *dir, const char *path, bool create) {
  struct stat status;
  if (create) mkdir(path, S_IRWXU);
  *dir = (RunDir){xstrdup(path), open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                  matches_any(lbasename(path), "*" SHARED_SUFFIX)};
  if (!fstat(dir->descriptor, &status) && status.st_uid == geteuid() && !(status.st_mode & (S_IRWXG | S_IRWXO)))
    return true;
  run_dir_close(dir);
  return false;
}

void run_dir_close(RunDir *dir) {
  close(dir->descriptor);
  free(dir->path);
  *dir = (RunDir){.descriptor = -1};
}

static void files_visit(const RunDir *dir, const char *prefix, void (*visit)(void *context, const char *name),
                        void *context) {
  int descriptor = openat(dir->descriptor, ".", O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  DIR *listing = fdopendir(descriptor);
  for (const struct dirent *entry; (entry = readdir(listing));)
    if (starts_with(entry->d_name, prefix)) visit(context, entry->d_name);
  closedir(listing);
}

void journals_visit(const RunDir *dir, void (*visit)(void *context, const char *name), void *context) {
  files_visit(dir, JOURNAL, visit, context);
}

// The first supervisor of a node links to its descriptor. A stale link may lead anywhere, but not to a file of that
// name.
int node_file_open(const RunDir *dir, uint64_t node) {
  char name[NAME_MAX], own[NAME_MAX], path[NAME_MAX] = "", target[NAME_MAX] = "";
  snprintf(name, sizeof name, NODE_FILE "%016" PRIx64, node);
  int descriptor = memfd_create(name, MFD_CLOEXEC);
  snprintf(own, sizeof own, "/proc/%d/fd/%d", getpid(), descriptor);
  if (descriptor < 0 || !symlinkat(own, dir->descriptor, name)) return descriptor;
  close(descriptor);
  bool is_ours = readlinkat(dir->descriptor, name, path, sizeof path - 1) > 0 &&
                 readlink(path, target, sizeof target - 1) > 0 && starts_with(target, "/memfd:") &&
                 strstr(target, name);
  return is_ours ? open(path, O_RDWR | O_CLOEXEC) : -1;
}

static void remove_file(void *dir, const char *name) { unlinkat(((const RunDir *)dir)->descriptor, name, 0); }

void run_dir_remove(const RunDir *dir) {
  journals_visit(dir, remove_file, (void *)dir);
  files_visit(dir, NODE_FILE, remove_file, (void *)dir);
  static const char *const names[] = {DOORBELL, JOB_LINK, QUESTIONS, NEW_ANSWER, ANSWER, STATE};
  for (size_t i = 0; i < COUNT_OF(names); i++) remove_file((void *)dir, names[i]);
  rmdir(dir->path);
}

static int claim_by_lock(const RunDir *dir) {
  struct stat status;
  int state_file = openat(dir->descriptor, STATE, O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (state_file < 0) return COLLECTOR_FAILED;
  int result = lock(state_file) ? state_file : errno == EAGAIN || errno == EACCES ? COLLECTOR_EXISTS : COLLECTOR_FAILED;
  if (fstat(state_file, &status) || !status.st_nlink) result = COLLECTOR_EXISTS; // and has just removed it
  if (result != state_file) {
    close(state_file);
  } else if (status.st_size) {
    journals_visit(dir, remove_file, (void *)dir);
    remove_file((void *)dir, JOB_LINK);
  }
  return result;
}

// O_EXCL is atomic across nodes, on NFS too. Touching the directory tells the time by the file server's clock.
static int claim_by_creating(const RunDir *dir) {
  int state_file = openat(dir->descriptor, STATE, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (state_file >= 0 || errno != EEXIST) return state_file >= 0 ? state_file : COLLECTOR_FAILED;
  futimens(dir->descriptor, NULL);
  int64_t now = file_stamp(dir->descriptor), beat = state_stamp(dir);
  return beat && now - beat > SILENCE_LIMIT_MS ? COLLECTOR_IS_STALE : COLLECTOR_EXISTS;
}

int run_dir_claim(const RunDir *dir) {
  int state_file = dir->shared ? claim_by_creating(dir) : claim_by_lock(dir);
  if (state_file < 0) return state_file;
  mkfifoat(dir->descriptor, DOORBELL, S_IRUSR | S_IWUSR);
  remove_file((void *)dir, ANSWER);
  close(openat(dir->descriptor, QUESTIONS, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR));
  // Writing the state now reserves its room on the disk.
  if (state_publish(state_file, (JobState){.phase = JOB_RUNNING})) return state_file;
  close(state_file);
  run_dir_remove(dir);
  return COLLECTOR_FAILED;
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
  bool alive = dir->shared || is_locked(file);
  if (read(file, &state, sizeof state) != sizeof state) state.phase = JOB_RUNNING;
  if (!alive && state.phase != JOB_REPORTED) state.phase = JOB_ORPHANED;
  close(file);
  return state;
}

int64_t state_stamp(const RunDir *dir) {
  int file = openat(dir->descriptor, STATE, O_RDONLY | O_CLOEXEC);
  int64_t stamp = file_stamp(file);
  close(file);
  return stamp;
}

bool run_dir_link(const RunDir *node, const RunDir *job) { return !symlinkat(job->path, node->descriptor, JOB_LINK); }

char *run_dir_linked(const RunDir *node) {
  char path[PATH_MAX];
  ssize_t length = readlinkat(node->descriptor, JOB_LINK, path, sizeof path);
  return length > 0 ? xstrndup(path, length) : NULL;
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

uint32_t question_ask(const RunDir *dir) {
  int file = openat(dir->descriptor, QUESTIONS, O_WRONLY | O_APPEND | O_CLOEXEC), doorbell = doorbell_open(dir);
  off_t round = write(file, "?", 1) == 1 ? lseek(file, 0, SEEK_CUR) : 0;
  close(file);
  doorbell_ring(doorbell);
  close(doorbell);
  return round > 0 ? round : 0;
}

uint32_t questions_asked(const RunDir *dir) {
  int file = openat(dir->descriptor, QUESTIONS, O_RDONLY | O_CLOEXEC);
  off_t size = lseek(file, 0, SEEK_END);
  close(file);
  return size > 0 ? size : 0;
}

FILE *answer_begin(const RunDir *dir, uint32_t round) {
  int file = openat(dir->descriptor, NEW_ANSWER, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, S_IRUSR | S_IWUSR);
  FILE *answer = file >= 0 ? fdopen(file, "w") : NULL;
  if (answer) fwrite(&round, sizeof round, 1, answer);
  return answer;
}

void answer_end(const RunDir *dir, FILE *answer) {
  if (!fclose(answer)) renameat(dir->descriptor, NEW_ANSWER, dir->descriptor, ANSWER);
}

FILE *answer_open(const RunDir *dir, uint32_t round) {
  int file = openat(dir->descriptor, ANSWER, O_RDONLY | O_CLOEXEC);
  uint32_t answered;
  if (read(file, &answered, sizeof answered) == sizeof answered && answered >= round) return fdopen(file, "r");
  close(file);
  return NULL;
}

int journal_create(const RunDir *dir) {
  char *name = xasprintf(JOURNAL "%016llx", (unsigned long long)random_number());
  int journal = openat(dir->descriptor, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  free(name);
  if (journal >= 0 && !dir->shared) lock(journal);
  return journal;
}

bool journal_append(const RunDir *dir, int journal, const void *bytes, size_t size) {
  return write(journal, bytes, size) == (ssize_t)size && (!dir->shared || !close(dup(journal)));
}

size_t journal_read(const RunDir *dir, const char *name, size_t offset, char **bytes, size_t size,
                    JournalFacts *facts) {
  int file = openat(dir->descriptor, name, O_RDONLY | O_CLOEXEC);
  *facts =
      dir->shared ? (JournalFacts){.stamp = file_stamp(file)} : (JournalFacts){.locked = file >= 0 && is_locked(file)};
  if (file < 0) return 0;
  ssize_t more = lseek(file, 0, SEEK_END) - (off_t)offset;
  if (more > 0) {
    *bytes = xrealloc(*bytes, size + more);
    more = pread(file, *bytes + size, more, (off_t)offset);
  }
  close(file);
  return more > 0 ? more : 0;
}
