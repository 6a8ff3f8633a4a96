#include "runtime/base/channel.h"
#include "runtime/base/status.h"
#include <errno.h>
#include <sys/socket.h>
#include <sys/un.h>

static Lock lock;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static const char *program_path, *given_name;
static Descriptor connection;
static long connected_pid; // a child of vfork shares these variables, but must not speak as its parent
static long loading_pid;   // of the process that loaded this image
static bool forked;
static Settings settings;
static int own_rank = OWN_RANK;

static long call_until_done(long number, long a, long b, long c) {
  long result;
  do result = RAW_SYSCALL(number, a, b, c);
  while (result == -EINTR);
  return result;
}

// Returns the answer's size, or -1 if the supervisor is gone.
static long transact(int socket, RecordType type, const struct iovec *pieces, size_t count, void *answer, size_t room) {
  RecordHeader header = {type, sizeof header};
  struct iovec parts[CHANNEL_PIECES + 1] = {{&header, sizeof header}};
  for (size_t i = 0; i < count; i++) {
    parts[i + 1] = pieces[i];
    header.size += pieces[i].iov_len;
  }
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = count + 1};
  if (call_until_done(SYS_sendmsg, socket, (long)&message, MSG_NOSIGNAL) < 0) return -1;
  if (!answer) return 0;
  long size = call_until_done(SYS_read, socket, (long)answer, (long)room);
  return size > 0 ? size : -1;
}

// The inode is 0 on failure.
static Descriptor connect_and_greet(Settings *answer, bool new_image) {
  long socket = RAW_SYSCALL(SYS_socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  if (socket < 0) return (Descriptor){0};
  Descriptor opened = descriptor_hide((int)socket);
  HelloRecord hello = {(int32_t)RAW_SYSCALL(SYS_getpid), (int32_t)(new_image ? RAW_SYSCALL(SYS_getppid) : loading_pid),
                       new_image, (uintptr_t)&status_board};
  struct iovec pieces[] = {{&hello, sizeof hello},
                           {(void *)program_path, strlen(program_path) + 1},
                           {(void *)given_name, strlen(given_name) + 1}};
  size_t length = offsetof(struct sockaddr_un, sun_path) + 1 + strlen(channel_name());
  if (!call_until_done(SYS_connect, opened.number, (long)&address, (long)length) &&
      transact(opened.number, RECORD_HELLO, pieces, COUNT_OF(pieces), answer, sizeof *answer) == sizeof *answer)
    return opened;
  RAW_SYSCALL(SYS_close, opened.number);
  return (Descriptor){0};
}

static _Noreturn void fail_unheard(const char *why) {
  debug_print("ranksan: %s\n", why);
  exit_now(EXIT_TOOL_FAILURE);
}

bool channel_start(const char *name, const char *program, const char *given) {
  lock_enrol(&lock, ORDER_CHANNEL);
  format_text(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name);
  program_path = program;
  given_name = given;
  connected_pid = loading_pid = RAW_SYSCALL(SYS_getpid);
  connection = connect_and_greet(&settings, true);
  if (!*name) fail_unheard("cannot reach the supervisor; start the program through the ranksan command");
  return connection.inode;
}

// A tool's child keeps its parent's connection open until it execs, which tells the supervisor to wait for it.
void channel_forked(void) {
  if (!settings.is_tool && descriptor_intact(&connection)) RAW_SYSCALL(SYS_close, connection.number);
  connection = (Descriptor){0};
  connected_pid = RAW_SYSCALL(SYS_getpid);
  forked = true;
}

const char *channel_name(void) { return address.sun_path + 1; }
int channel_descriptor(void) { return connection.inode ? connection.number : -1; }
int process_rank(void) { return own_rank; }
const Settings *rs_settings(void) { return &settings; }

size_t channel_exchange(RecordType type, const struct iovec *pieces, size_t count, void *answer, size_t room) {
  lock_acquire(&lock);
  bool in_vfork_child = RAW_SYSCALL(SYS_getpid) != connected_pid;
  Settings unchanged;
  Descriptor used =
      !in_vfork_child && descriptor_intact(&connection) ? connection : connect_and_greet(&unchanged, false);
  long size = used.inode ? transact(used.number, type, pieces, count, answer, room) : -1;
  if (!in_vfork_child) connection = used;
  else if (used.inode) RAW_SYSCALL(SYS_close, used.number);
  lock_release(&lock);
  if (size >= 0) return (size_t)size;
  if (!forked && !settings.may_outlive && !in_vfork_child)
    fail_unheard("lost the connection to the supervisor, so the check is incomplete");
  return 0;
}

void channel_send(RecordType type, const void *record, size_t size, const void *tail, size_t tail_size) {
  struct iovec pieces[] = {{(void *)record, size}, {(void *)tail, tail_size}};
  channel_exchange(type, pieces, COUNT_OF(pieces), NULL, 0);
}

size_t rs_ask(RecordType type, const void *question, size_t size, void *answer, size_t room) {
  return channel_exchange(type, &(struct iovec){(void *)question, size}, 1, answer, room);
}

void rs_set_rank(int rank, int ranks, uint64_t job) {
  own_rank = rank;
  channel_send(RECORD_RANK, &(RankRecord){rank, ranks, job}, sizeof(RankRecord), NULL, 0);
}

void rs_incomplete(const char *why) { channel_send(RECORD_INCOMPLETE, why, strlen(why) + 1, NULL, 0); }

void rs_fail(const char *why) {
  locks_abandon();
  uint32_t verdict;
  if (!program_path || !rs_ask(RECORD_FAILURE, why, strlen(why) + 1, &verdict, sizeof verdict)) fail_unheard(why);
  exit_now(EXIT_TOOL_FAILURE);
}
