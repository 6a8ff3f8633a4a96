// rows.h: the shorthand that the tables of system calls are written in. A number names an argument, counting from 1.
#pragma once
#include "runtime/process/effects/effects.h"
#include <linux/aio_abi.h>
#include <mqueue.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <sys/utsname.h>
#include <time.h>

typedef struct timespec Time;
typedef Time TwoTimes[2];
typedef struct timeval TwoTimevals[2];
typedef int TwoInts[2];
typedef long TwoLongs[2];
typedef uint64_t Signals; // the kernel's set is shorter than libc's
typedef struct {
  uint64_t handler, flags, restorer;
  Signals mask;
} Action;
typedef uint32_t Capabilities[6];

// clang-format off
#define NUMBERED(number, name, ...) [number] = {#name, {__VA_ARGS__}, NULL, 0}
#define CALL(name, ...) NUMBERED(SYS_##name, name, __VA_ARGS__)
#define BARE(name) CALL(name, UNUSED)
#define NUMBERED_FORMS(number, name, selector) [number] = {#name, {UNUSED}, name##_forms, selector}
#define FORMS(name, selector) NUMBERED_FORMS(SYS_##name, name, selector)
#define PATH TEXT(path)
#define AT INT(dirfd), TEXT(path)
#define FD INT(fd)
#define PEER_OUT(length) BY(address, sized_by_pointer, length), LONG(length)
#define EVENT(name) IN_FIELDS(name, struct sigevent, FIELD(struct sigevent, sigev_notify))
#define SIGNAL_INFO IN_FIELDS(info, siginfo_t, FIELD(siginfo_t, si_code))
#define THREE(name, ...) CALL(name, PATH, __VA_ARGS__), CALL(l##name, PATH, __VA_ARGS__), CALL(f##name, FD, __VA_ARGS__)
#define SELECT INT(nfds), BY(readfds, descriptor_set, 1), BY(writefds, descriptor_set, 1), BY(exceptfds, descriptor_set, 1)
#define EPOLL_WAIT INT(epfd), FILLED(events, struct epoll_event, 3), INT(maxevents)
#define GET_EVENTS LONG(context), LONG(min_nr), LONG(nr), FILLED(events, struct io_event, 3), IN(timeout, Time)
// clang-format on

// The calls that the kernel's newer ports lack. The processor's folder has their rows.
const Row *arch_syscall_row(long number);
