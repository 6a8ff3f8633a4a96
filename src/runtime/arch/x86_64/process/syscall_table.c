// The system calls that x86-64 has and the kernel's newer ports lack. Those from uselib on are no longer served.
#include "runtime/process/effects/rows.h"
#include <asm/prctl.h>
#include <fcntl.h>

// clang-format off
static const Form open_forms[] = {
    MASKED(O_CREAT, O_CREAT, TEXT(path), INT(flags), SHORT(mode)),
    MASKED(O_TMPFILE, O_TMPFILE, TEXT(path), INT(flags), SHORT(mode)),
    OTHERWISE(TEXT(path), INT(flags)),
};

static const Form arch_prctl_forms[] = {
    WHEN(ARCH_GET_FS, INT(option), OUT(address, long)), WHEN(ARCH_GET_GS, INT(option), OUT(address, long)),
    WHEN(0x1021 /* ARCH_GET_XCOMP_SUPP */, INT(option), OUT(features, long)),
    WHEN(0x1022 /* ARCH_GET_XCOMP_PERM */, INT(option), OUT(features, long)),
    WHEN(0x5005 /* ARCH_SHSTK_STATUS */, INT(option), OUT(features, long)),
    OTHERWISE(INT(option)),
};

static const Row rows[] = {
    FORMS(open, 2), CALL(creat, PATH, SHORT(mode)), CALL(dup2, FD, INT(newfd)), CALL(pipe, OUT(fds, TwoInts)),
    CALL(eventfd, INT(value)), BARE(inotify_init), CALL(poll, BY(fds, poll, 2), INT(nfds), INT(timeout)),
    CALL(select, SELECT, IN_OUT(timeout, struct timeval)), CALL(epoll_create, INT(size)),
    CALL(epoll_wait, EPOLL_WAIT, INT(timeout)), CALL(stat, PATH, OUT(status, struct stat)),
    CALL(lstat, PATH, OUT(status, struct stat)), CALL(ustat, INT(device), OUT(status, long[4])),
    CALL(access, PATH, INT(mode)), CALL(getdents, FD, FILLED(entries, char, 3), INT(count)),
    CALL(rename, PATH, TEXT(newpath)), CALL(mkdir, PATH, SHORT(mode)), CALL(rmdir, PATH),
    CALL(mknod, PATH, SHORT(mode), INT(device)), CALL(link, PATH, TEXT(newpath)), CALL(unlink, PATH),
    CALL(symlink, TEXT(target), PATH), CALL(readlink, PATH, FILLED(buf, char, 3), INT(size)),
    CALL(chmod, PATH, SHORT(mode)), CALL(chown, PATH, INT(owner), INT(group)),
    CALL(lchown, PATH, INT(owner), INT(group)), CALL(utime, PATH, IN(times, TwoLongs)),
    CALL(utimes, PATH, IN(times, TwoTimevals)), CALL(futimesat, AT, IN(times, TwoTimevals)), BARE(fork), BARE(vfork),
    BARE(getpgrp), FORMS(arch_prctl, 1), CALL(set_thread_area, OUT(area, int[4])),
    CALL(get_thread_area, OUT(area, int[4])), CALL(modify_ldt, INT(function), FILLED(table, char, 3), LONG(size)),
    NUMBERED(335, uretprobe, UNUSED), CALL(signalfd, FD, IN(mask, Signals), LONG(size)), BARE(pause),
    CALL(time, OUT(seconds, long)), CALL(alarm, INT(seconds)), CALL(sysfs, INT(option), UNUSED, OPAQUE(buf)),
    CALL(iopl, INT(level)), CALL(ioperm, LONG(first), LONG(count), INT(on)), BARE(uselib), BARE(_sysctl),
    BARE(create_module), BARE(get_kernel_syms), BARE(query_module), BARE(getpmsg), BARE(putpmsg), BARE(afs_syscall),
    BARE(tuxcall), BARE(security), BARE(epoll_ctl_old), BARE(epoll_wait_old), BARE(vserver),
};
// clang-format on

const Row *arch_syscall_row(long number) {
  return (size_t)number < COUNT_OF(rows) && rows[number].name ? &rows[number] : NULL;
}
