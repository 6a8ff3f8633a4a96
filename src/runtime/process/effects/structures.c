// Effects through structures that point to more memory, or whose size takes some working out.
#include "runtime/check/places.h"
#include "runtime/process/effects/effects.h"
#include "runtime/shadow/remote.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/aio_abi.h>
#include <linux/netlink.h>
#include <linux/sched.h>
#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/sem.h>
#include <sys/socket.h>
#include <sys/un.h>

#define MEMBER(start, type, member) (start) + offsetof(type, member), sizeof(((type *)0)->member)

// ---- Scattered buffers ----

// The kernel fills the buffers in order, with `filled` bytes in all.
static void vectors(SystemCall *call, uintptr_t array, size_t count, bool written, size_t filled) {
  if (count > IOV_MAX) return;
  call_reads(call, array, count * sizeof(struct iovec));
  struct iovec vector;
  for (size_t i = 0; i < count && call_peek(&vector, array + i * sizeof vector, sizeof vector); i++) {
    if (written) call_writes(call, (uintptr_t)vector.iov_base, vector.iov_len, filled);
    else call_reads(call, (uintptr_t)vector.iov_base, vector.iov_len);
    filled -= min_size(filled, vector.iov_len);
  }
}

void effect_vectors_in(SystemCall *call, uintptr_t value) { vectors(call, value, call_count(call), false, 0); }
void effect_vectors_out(SystemCall *call, uintptr_t value) {
  vectors(call, value, call_count(call), true, call->result);
}

// It comes before the call, since the other process may look as soon as the bytes are there.
void effect_remote_vectors(SystemCall *call, uintptr_t value) {
  if (call_count(call) > IOV_MAX || (size_t)call->args[2] > IOV_MAX) return;
  call_reads(call, value, call_count(call) * sizeof(struct iovec));
  if (call->phase != PHASE_BEFORE) return;
  struct iovec vector;
  size_t left = 0;
  for (long i = 0; i < call->args[2] && call_peek(&vector, call->args[1] + i * sizeof vector, sizeof vector); i++)
    left += mapped_prefix(covered_part(range_at(vector.iov_base, vector.iov_len)), false);
  for (size_t i = 0; i < call_count(call) && call_peek(&vector, value + i * sizeof vector, sizeof vector); i++) {
    remote_mark_defined((int)call->args[0], range_at(vector.iov_base, min_size(left, vector.iov_len)));
    left -= min_size(left, vector.iov_len);
  }
}

void effect_submitted(SystemCall *call, uintptr_t value) {
  uintptr_t pointer;
  struct iocb request;
  for (size_t i = 0; i < call_count(call) && call_peek(&pointer, value + i * 8, 8); i++) {
    if (!call_peek(&request, pointer, sizeof request)) return;
    // What will be read counts as written at once, since nothing tells when the kernel has done it.
    switch (request.aio_lio_opcode) {
    case IOCB_CMD_PREAD: call_writes(call, request.aio_buf, request.aio_nbytes, SIZE_MAX); break;
    case IOCB_CMD_PWRITE: call_reads(call, request.aio_buf, request.aio_nbytes); break;
    case IOCB_CMD_PREADV: vectors(call, request.aio_buf, request.aio_nbytes, true, SIZE_MAX); break;
    case IOCB_CMD_PWRITEV: vectors(call, request.aio_buf, request.aio_nbytes, false, 0); break;
    default: break;
    }
  }
}

// ---- Sockets ----

// Programs pass the size of the whole structure, whatever part of it the family uses.
static void socket_address(SystemCall *call, uintptr_t address, size_t size) {
  struct sockaddr_un local = {0};
  if (size < sizeof local.sun_family || size > sizeof(struct sockaddr_storage)) return;
  call_reads_fields(call, address, size, FIELD(struct sockaddr, sa_family));
  if (!call_peek(&local, address, min_size(size, sizeof local))) return;
  size_t path = offsetof(struct sockaddr_un, sun_path), used = 0;
  switch (local.sun_family) {
  case AF_UNIX: used = local.sun_path[0] ? path + strnlen(local.sun_path, sizeof local.sun_path) + 1 : size; break;
  case AF_INET: used = offsetof(struct sockaddr_in, sin_zero); break;
  case AF_INET6:
    used = offsetof(struct sockaddr_in6, sin6_flowinfo);
    if (size >= sizeof(struct sockaddr_in6)) call_reads(call, MEMBER(address, struct sockaddr_in6, sin6_addr));
    break;
  case AF_NETLINK:
    if (size >= sizeof(struct sockaddr_nl)) call_reads(call, MEMBER(address, struct sockaddr_nl, nl_pid));
    break;
  default: break;
  }
  call_reads(call, address, min_size(used, size));
}

void effect_address_in(SystemCall *call, uintptr_t value) { socket_address(call, value, call_count(call)); }

// Padding lies between and after the control messages.
static void control_messages(SystemCall *call, uintptr_t start, size_t size) {
  call_reads_fields(call, start, size, 0);
  struct cmsghdr header;
  for (size_t at = 0; at + sizeof header <= size && call_peek(&header, start + at, sizeof header);
       at += CMSG_ALIGN(header.cmsg_len)) {
    if (header.cmsg_len < sizeof header || header.cmsg_len > size - at) return;
    call_reads(call, start + at, header.cmsg_len);
  }
}

static void message(SystemCall *call, uintptr_t address, bool received, size_t length) {
  struct msghdr header;
  call_reads_fields(call, address, sizeof header,
                    FIELD(struct msghdr, msg_name) | FIELD(struct msghdr, msg_iovlen) |
                        FIELD(struct msghdr, msg_controllen));
  if (!call_peek(&header, address, sizeof header)) return;
  uintptr_t name = (uintptr_t)header.msg_name, control = (uintptr_t)header.msg_control;
  if (name) call_reads(call, MEMBER(address, struct msghdr, msg_namelen));
  vectors(call, (uintptr_t)header.msg_iov, header.msg_iovlen, received, length);
  if (received) {
    call_writes_what_fits(call, name, header.msg_namelen);
    call_writes(call, control, header.msg_controllen, SIZE_MAX);
    call_writes(call, MEMBER(address, struct msghdr, msg_flags), SIZE_MAX);
  } else {
    socket_address(call, name, header.msg_namelen);
    control_messages(call, control, header.msg_controllen);
  }
}

void effect_message_in(SystemCall *call, uintptr_t value) { message(call, value, false, 0); }
void effect_message_out(SystemCall *call, uintptr_t value) { message(call, value, true, call->result); }

static void messages(SystemCall *call, uintptr_t array, bool received) {
  size_t count = min_size(call_count(call), call->phase == PHASE_AFTER ? (size_t)call->result : IOV_MAX);
  struct mmsghdr entry;
  for (uintptr_t at = array; count-- && call_peek(&entry, at, sizeof entry); at += sizeof entry) {
    message(call, at, received, entry.msg_len);
    call_writes(call, MEMBER(at, struct mmsghdr, msg_len), SIZE_MAX);
  }
}

void effect_messages_in(SystemCall *call, uintptr_t value) { messages(call, value, false); }
void effect_messages_out(SystemCall *call, uintptr_t value) { messages(call, value, true); }

// An option longer than an integer is a structure, which may have padding.
void effect_option(SystemCall *call, uintptr_t value) {
  size_t size = call_count(call);
  call_reads_fields(call, value, size, size <= sizeof(int) ? (1U << size) - 1 : 0);
}

void effect_interface_list(SystemCall *call, uintptr_t value) {
  struct ifconf list;
  call_writes(call, MEMBER(value, struct ifconf, ifc_len), SIZE_MAX);
  if (call_peek(&list, value, sizeof list) && list.ifc_len > 0)
    call_writes(call, (uintptr_t)list.ifc_buf, list.ifc_len, SIZE_MAX);
}

// ---- Waiting for descriptors ----

void effect_poll(SystemCall *call, uintptr_t value) {
  struct pollfd entry;
  size_t count = call_count(call);
  for (uintptr_t at = value; count--; at += sizeof entry) {
    bool there = call_peek(&entry, at, sizeof entry);
    uint64_t fields = FIELD(struct pollfd, fd) | (there && entry.fd >= 0 ? FIELD(struct pollfd, events) : 0);
    call_reads_fields(call, at, sizeof entry, fields);
    if (!there) return;
    if (call->phase == PHASE_AFTER && (call->result >= 0 || call->result == -EINTR))
      rs_mark_defined((Range){MEMBER(at, struct pollfd, revents)});
  }
}

// The kernel copies whole words, but only the bits below the count matter.
void effect_descriptor_set(SystemCall *call, uintptr_t value) {
  enum { USUAL_DESCRIPTORS = 1024 }; // programs pass their limit, and the kernel stops at the highest one that is open
  call_reads(call, value, min_size(call_count(call), USUAL_DESCRIPTORS) / 8);
  if (call->phase == PHASE_AFTER) call_writes(call, value, round_up(call_count(call), 64) / 8, SIZE_MAX);
}

// ---- The rest ----

// The kernel takes one bit fewer than it is told.
void effect_node_set(SystemCall *call, uintptr_t value) {
  size_t bits = call_count(call);
  if (bits) call_writes(call, value, round_up(bits - 1, 64) / 8, SIZE_MAX);
}

void effect_residency(SystemCall *call, uintptr_t value) {
  call_writes(call, value, round_up(call_count(call), PAGE_BYTES) / PAGE_BYTES, SIZE_MAX);
}

// A System V message is its type, then its text.
void effect_queue_in(SystemCall *call, uintptr_t value) { call_reads(call, value, sizeof(long) + call_count(call)); }
void effect_queue_out(SystemCall *call, uintptr_t value) {
  call_writes(call, value, sizeof(long) + call_count(call), sizeof(long) + call->result);
}

void effect_semaphores(SystemCall *call, uintptr_t value) {
  struct semid_ds status = {0};
  RAW_SYSCALL(SYS_semctl, call->args[0], 0, IPC_STAT, &status);
  call_writes(call, value, status.sem_nsems * sizeof(short), SIZE_MAX);
}

void effect_file_handle(SystemCall *call, uintptr_t value) {
  struct file_handle header;
  call_reads(call, MEMBER(value, struct file_handle, handle_bytes));
  if (call_peek(&header, value, sizeof header)) call_writes(call, value, sizeof header + header.handle_bytes, SIZE_MAX);
}

static void clone_outputs(SystemCall *call, uint64_t flags, uintptr_t pidfd, uintptr_t parent, uintptr_t child) {
  if (flags & CLONE_PIDFD) call_writes(call, pidfd, sizeof(int), SIZE_MAX);
  if (flags & CLONE_PARENT_SETTID) call_writes(call, parent, sizeof(int), SIZE_MAX);
  if (flags & (CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)) call_writes(call, child, sizeof(int), SIZE_MAX);
}

void effect_clone(SystemCall *call, uintptr_t value) {
  clone_outputs(call, value, call->args[2], call->args[2], call->args[3]);
}

void effect_clone3(SystemCall *call, uintptr_t value) {
  struct {
    uint64_t flags, pidfd, child, parent;
  } start;
  call_reads(call, value, call_count(call));
  if (call_peek(&start, value, sizeof start)) clone_outputs(call, start.flags, start.pidfd, start.parent, start.child);
}
