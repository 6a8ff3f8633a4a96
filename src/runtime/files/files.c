#include "runtime/files/files.h"
#include "runtime/base/thread.h"
#include "runtime/files/access_log.h"
#include "runtime/files/identity.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/close_range.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

typedef struct {
  StackId opened; // 0 if the descriptor is not followed
  bool appends, has_moved;
  Opening *opening; // found at the first access
} OpenFile;

typedef struct {
  const long *arguments;
  long result;
  const Site *site;
} Returned;

typedef struct Row Row;
struct Row {
  void (*note)(const Returned *call, const Row *row);
  // Which arguments, counted from 1, it concerns. A path's name is one that it finds, makes or removes.
  uint8_t descriptor, offset, flags, finds, makes, removes;
  bool writes;
};

static Lock lock;
static OpenFile *open_files; // by descriptor
static size_t open_file_room;
static FileTimeHook *time_of_access;

static long argument(const Returned *call, unsigned number) { return call->arguments[number - 1]; }

// ---- Descriptors ----

static OpenFile *followed(long descriptor) {
  return (unsigned)descriptor < open_file_room && open_files[(unsigned)descriptor].opened
             ? &open_files[(unsigned)descriptor]
             : NULL;
}

static void set_descriptor(long descriptor, OpenFile file) {
  const OpenFile *old = followed(descriptor);
  if (!old && !file.opened) return;
  if (old && old->opening && time_of_access) opening_closed(old->opening);
  if ((unsigned)descriptor >= open_file_room) {
    open_file_room = 2 * (size_t)(unsigned)descriptor + 1;
    open_files = rs_private_resize(open_files, open_file_room * sizeof *open_files);
  }
  open_files[(unsigned)descriptor] = file;
}

static void note_close(const Returned *call, const Row *row) {
  set_descriptor(argument(call, row->descriptor), (OpenFile){0});
}

static void note_close_range(const Returned *call, const Row *row) {
  if (call->result || argument(call, row->flags) & CLOSE_RANGE_CLOEXEC) return;
  for (size_t at = (unsigned)call->arguments[0]; at <= (unsigned)call->arguments[1] && at < open_file_room; at++)
    set_descriptor((long)at, (OpenFile){0});
}

static void note_duplicate(const Returned *call, const Row *row) {
  const OpenFile *original = followed(argument(call, row->descriptor));
  if (call->result >= 0) set_descriptor(call->result, original ? *original : (OpenFile){0});
}

// ---- Signs ----

// Ranks may spell a path differently, so only its last part counts.
static uint64_t sign_of_name(const char *path, bool exists) {
  size_t end = strlen(path);
  while (end > 1 && path[end - 1] == '/') end--;
  uint64_t hash = exists;
  while (end && path[end - 1] != '/') hash = hash_step(hash, (uint8_t)path[--end]);
  return hash | 1;
}

static uint64_t sign_of(const Returned *call, unsigned path, bool exists) {
  return sign_of_name((const char *)argument(call, path) ?: "", exists);
}

// A call that makes a name fails if that exists, or replaces it. Either way the name may serve as a lock.
static void note_names(const Returned *call, const Row *row) {
  if (!time_of_access || (call->result < 0 && call->result != -ENOENT)) return;
  if (row->finds) access_log_see_sign(sign_of(call, row->finds, call->result >= 0));
  if (call->result < 0) return;
  if (row->removes) {
    access_log_see_sign(sign_of(call, row->removes, true));
    access_log_leave_sign(sign_of(call, row->removes, false));
  }
  if (row->makes) {
    access_log_see_sign(sign_of(call, row->makes, false));
    access_log_leave_sign(sign_of(call, row->makes, true));
  }
}

static void note_lock(const Returned *call, const Row *row) {
  struct stat status = {0};
  if (time_of_access && !call->result && !RAW_SYSCALL(SYS_fstat, argument(call, row->descriptor), &status))
    access_log_take_lock(hash_words(status.st_ino, 0) | 1);
}

static void note_control(const Returned *call, const Row *row) {
  OpenFile *file = followed(argument(call, row->descriptor));
  switch ((int)call->arguments[1]) {
  case F_DUPFD:
  case F_DUPFD_CLOEXEC: note_duplicate(call, row); break;
  case F_SETLK:
  case F_SETLKW:
  case F_OFD_SETLK:
  case F_OFD_SETLKW: note_lock(call, row); break;
  case F_SETFL:
    if (file && !call->result) file->appends = call->arguments[2] & O_APPEND;
    break;
  default: break;
  }
}

// ---- Accesses ----

// NULL if the descriptor's accesses are of no interest.
static OpenFile *accessed(long descriptor) {
  static char path[PATH_MAX];
  OpenFile *file = time_of_access ? followed(descriptor) : NULL;
  if (!file || file->opening) return file;
  uint64_t identity = file_identity((int)descriptor, path);
  if (identity) file->opening = opening_for((FileOpening){identity, sign_of_name(path, true), file->opened}, path);
  else file->opened = 0;
  return identity ? file : NULL;
}

static void note_truncation(long descriptor, int64_t length, const Site *site) {
  const OpenFile *file = accessed(descriptor);
  if (file) access_log_add(file->opening, FILE_TRUNCATES, length, INT64_MAX, time_of_access(), site);
}

static void note_truncate(const Returned *call, const Row *row) {
  if (!call->result) note_truncation(argument(call, row->descriptor), argument(call, row->offset), call->site);
}

static void note_open(const Returned *call, const Row *row) {
  long flags = row->flags ? argument(call, row->flags) : O_CREAT | O_WRONLY | O_TRUNC;
  if (!(flags & O_CREAT)) note_names(call, row);
  else if (flags & O_EXCL) note_names(call, &(Row){.makes = row->finds});
  else if (time_of_access && call->result >= 0) access_log_leave_sign(sign_of(call, row->finds, true));
  if (call->result < 0) return;
  StackId opened = flags & (O_DIRECTORY | O_PATH) ? 0 : rs_stack_at(call->site);
  set_descriptor(call->result, (OpenFile){.opened = opened, .appends = flags & O_APPEND});
  if (flags & O_TRUNC && !(flags & O_EXCL)) note_truncation(call->result, 0, call->site);
}

static void note_seek(const Returned *call, const Row *row) {
  OpenFile *file = followed(argument(call, row->descriptor));
  if (file && (int)call->arguments[2] == SEEK_SET) file->has_moved = true;
}

// stdio seeks to the start of a block and reads from there, even if the program only means to write.
static bool is_part_of_seek(const OpenFile *file, const Site *site) {
  Frame frames[2];
  return file->has_moved && rs_frames_at(site, frames, 2) == 2 && rs_role_of(frames[1].code) == MODULE_LIBC;
}

// The buffers of stdio, Fortran and Python hold whole blocks; that of C++ holds one byte less.
static FileAccessKind kind_of_read(const Returned *call) {
  enum { BLOCK = 512 };
  return call->arguments[2] >= BLOCK - 1 && (call->arguments[2] + 1) % BLOCK <= 1 ? FILE_READS_BLOCKS : FILE_READS;
}

// To find a file empty is to read its first byte.
static void note_transfer(const Returned *call, const Row *row) {
  long descriptor = argument(call, row->descriptor);
  OpenFile *file = call->result >= row->writes ? accessed(descriptor) : NULL;
  if (!file) return;
  bool has_offset = row->offset && argument(call, row->offset) >= 0;
  bool is_seek = !row->writes && !has_offset && is_part_of_seek(file, call->site);
  file->has_moved = false;
  int64_t start =
      has_offset ? argument(call, row->offset) : RAW_SYSCALL(SYS_lseek, descriptor, 0, SEEK_CUR) - call->result;
  if (is_seek || start < 0 || (start && !call->result)) return;
  bool appends = file->appends || (row->flags && argument(call, row->flags) & RWF_APPEND);
  FileAccessKind kind = !row->writes ? kind_of_read(call) : appends ? FILE_APPENDS : FILE_WRITES;
  access_log_add(file->opening, kind, start, start + larger(call->result, 1), time_of_access(), call->site);
}

static const Row rows[] = {
    [SYS_openat] = {note_open, .finds = 2, .flags = 3},
    [SYS_close] = {note_close, .descriptor = 1},
    [SYS_close_range] = {note_close_range, .flags = 3},
    [SYS_dup] = {note_duplicate, .descriptor = 1},
    [SYS_dup3] = {note_duplicate, .descriptor = 1},
    [SYS_fcntl] = {note_control, .descriptor = 1},
    [SYS_flock] = {note_lock, .descriptor = 1},
    [SYS_lseek] = {note_seek, .descriptor = 1},
    [SYS_ftruncate] = {note_truncate, .descriptor = 1, .offset = 2},
    [SYS_read] = {note_transfer, .descriptor = 1},
    [SYS_readv] = {note_transfer, .descriptor = 1},
    [SYS_pread64] = {note_transfer, .descriptor = 1, .offset = 4},
    [SYS_preadv] = {note_transfer, .descriptor = 1, .offset = 4},
    [SYS_preadv2] = {note_transfer, .descriptor = 1, .offset = 4},
    [SYS_write] = {note_transfer, .descriptor = 1, .writes = true},
    [SYS_writev] = {note_transfer, .descriptor = 1, .writes = true},
    [SYS_pwrite64] = {note_transfer, .descriptor = 1, .offset = 4, .writes = true},
    [SYS_pwritev] = {note_transfer, .descriptor = 1, .offset = 4, .writes = true},
    [SYS_pwritev2] = {note_transfer, .descriptor = 1, .offset = 4, .flags = 6, .writes = true},
    [SYS_newfstatat] = {note_names, .finds = 2},
    [SYS_statx] = {note_names, .finds = 2},
    [SYS_faccessat] = {note_names, .finds = 2},
    [SYS_faccessat2] = {note_names, .finds = 2},
    [SYS_mkdirat] = {note_names, .makes = 2},
    [SYS_linkat] = {note_names, .makes = 4},
    [SYS_symlinkat] = {note_names, .makes = 3},
    [SYS_renameat2] = {note_names, .removes = 2, .makes = 4},
    [SYS_unlinkat] = {note_names, .removes = 2},
#ifdef SYS_open // newer processors have only the forms above
    [SYS_open] = {note_open, .finds = 1, .flags = 2},
    [SYS_creat] = {note_open, .finds = 1},
    [SYS_dup2] = {note_duplicate, .descriptor = 1},
    [SYS_stat] = {note_names, .finds = 1},
    [SYS_lstat] = {note_names, .finds = 1},
    [SYS_access] = {note_names, .finds = 1},
    [SYS_mkdir] = {note_names, .makes = 1},
    [SYS_link] = {note_names, .makes = 2},
    [SYS_symlink] = {note_names, .makes = 2},
    [SYS_rename] = {note_names, .removes = 1, .makes = 2},
    [SYS_renameat] = {note_names, .removes = 2, .makes = 4},
    [SYS_unlink] = {note_names, .removes = 1},
    [SYS_rmdir] = {note_names, .removes = 1},
#endif
};

void files_note_syscall(long number, const long arguments[6], long result, const Site *site) {
  const Row *row = (size_t)number < COUNT_OF(rows) ? &rows[number] : NULL;
  if (!row || !row->note || library_is_running()) return;
  lock_acquire(&lock);
  row->note(&(Returned){arguments, result, site}, row);
  lock_release(&lock);
}

// ---- Beginning and ending ----

void files_start(void) { lock_enrol(&lock, ORDER_FILES); }
void files_forked(void) { time_of_access = NULL; }

void rs_follow_files(FileTimeHook *hook) {
  if (rs_settings()->data_races) __atomic_store_n(&time_of_access, hook, __ATOMIC_RELEASE);
}

void files_finish(void) {
  lock_acquire(&lock);
  if (time_of_access) access_log_flush();
  time_of_access = NULL;
  lock_release(&lock);
}

void rs_files_lose_order(void) { files_finish(); }
