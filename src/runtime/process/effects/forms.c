// System calls whose arguments depend on one of them.
#include "runtime/base/newer_kernels.h"
#include "runtime/process/effects/effects.h"
#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fs.h>
#include <linux/futex.h>
#include <linux/keyctl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/uio.h>
#include <sys/user.h>

// clang-format off
const Form openat_forms[] = {
    MASKED(O_CREAT, O_CREAT, INT(dirfd), TEXT(path), INT(flags), SHORT(mode)),
    MASKED(O_TMPFILE, O_TMPFILE, INT(dirfd), TEXT(path), INT(flags), SHORT(mode)),
    OTHERWISE(INT(dirfd), TEXT(path), INT(flags)),
};

#define TERMINAL_MODES(type) (FIELD(type, c_iflag) | FIELD(type, c_oflag) | FIELD(type, c_cflag) | FIELD(type, c_lflag))
#define SETS_TERMINAL(number, type) \
  WHEN(number, INT(fd), INT(request), IN_FIELDS(modes, type, TERMINAL_MODES(type)))
#define ASKS_INTERFACE(number) WHEN(number, INT(fd), INT(request), OUT(interface, struct ifreq))
#define IOCTL(number, ...) WHEN(number, INT(fd), INT(request), __VA_ARGS__)

const Form ioctl_forms[] = {
    IOCTL(TCGETS, OUT(modes, struct termios)),
    SETS_TERMINAL(TCSETS, struct termios), SETS_TERMINAL(TCSETSW, struct termios), SETS_TERMINAL(TCSETSF, struct termios),
    IOCTL(TIOCGWINSZ, OUT(size, struct winsize)),
    IOCTL(TIOCSWINSZ, IN_FIELDS(size, struct winsize, FIELD(struct winsize, ws_row) | FIELD(struct winsize, ws_col))),
    IOCTL(TIOCGPGRP, OUT(group, pid_t)), IOCTL(TIOCSPGRP, IN(group, pid_t)), IOCTL(TIOCGSID, OUT(session, pid_t)),
    IOCTL(TIOCGPTN, OUT(number, int)), IOCTL(TIOCSPTLCK, IN(lock, int)), IOCTL(TIOCPKT, IN(mode, int)),
    IOCTL(TIOCGETD, OUT(discipline, int)), IOCTL(TIOCSETD, IN(discipline, int)), IOCTL(TIOCSTI, IN(character, char)),
    IOCTL(TIOCMGET, OUT(lines, int)), IOCTL(TIOCMSET, IN(lines, int)),
    IOCTL(TIOCMBIS, IN(lines, int)), IOCTL(TIOCMBIC, IN(lines, int)),
    IOCTL(TIOCOUTQ, OUT(count, int)), IOCTL(FIONREAD, OUT(count, int)), IOCTL(FIOQSIZE, OUT(size, long)),
    IOCTL(FIONBIO, IN(enable, int)), IOCTL(FIOASYNC, IN(enable, int)), IOCTL(FIGETBSZ, OUT(size, int)),
    IOCTL(FIOCLEX, UNUSED), IOCTL(FIONCLEX, UNUSED), IOCTL(TIOCNOTTY, UNUSED), IOCTL(TIOCCONS, UNUSED),
    IOCTL(TIOCEXCL, UNUSED), IOCTL(TIOCNXCL, UNUSED), IOCTL(TIOCSBRK, UNUSED), IOCTL(TIOCCBRK, UNUSED),
    IOCTL(TIOCSCTTY, UNUSED), IOCTL(TCSBRK, INT(duration)), IOCTL(TCXONC, INT(action)), IOCTL(TCFLSH, INT(queue)),
    IOCTL(BLKSSZGET, OUT(size, int)), IOCTL(BLKGETSIZE, OUT(sectors, long)), IOCTL(BLKROGET, OUT(read_only, int)),
    IOCTL(SIOCATMARK, OUT(at_mark, int)), IOCTL(SIOCGIFCONF, BY(interfaces, interface_list, 0)),
    ASKS_INTERFACE(SIOCGIFNAME), ASKS_INTERFACE(SIOCGIFFLAGS), ASKS_INTERFACE(SIOCGIFADDR),
    ASKS_INTERFACE(SIOCGIFDSTADDR), ASKS_INTERFACE(SIOCGIFBRDADDR), ASKS_INTERFACE(SIOCGIFNETMASK),
    ASKS_INTERFACE(SIOCGIFMETRIC), ASKS_INTERFACE(SIOCGIFMTU), ASKS_INTERFACE(SIOCGIFHWADDR),
    ASKS_INTERFACE(SIOCGIFINDEX), ASKS_INTERFACE(SIOCGIFTXQLEN), ASKS_INTERFACE(SIOCGIFMAP),
    OTHERWISE(INT(fd), INT(request), {"argument", effect_driver, 0, 0, 0, 0}),
};

#define LOCK_FIELDS (FIELD(struct flock, l_type) | FIELD(struct flock, l_whence) | FIELD(struct flock, l_start) | \
                     FIELD(struct flock, l_len))
#define FCNTL(number, ...) WHEN(number, INT(fd), INT(command), __VA_ARGS__)
#define SETS_LOCK(number) FCNTL(number, IN_FIELDS(lock, struct flock, LOCK_FIELDS))
#define GETS_LOCK(number) FCNTL(number, IN_OUT_FIELDS(lock, struct flock, LOCK_FIELDS))

const Form fcntl_forms[] = {
    FCNTL(F_GETFD, UNUSED), FCNTL(F_GETFL, UNUSED), FCNTL(F_SETFD, INT(flags)), FCNTL(F_SETFL, INT(flags)),
    FCNTL(F_DUPFD, INT(lowest)), FCNTL(F_DUPFD_CLOEXEC, INT(lowest)),
    SETS_LOCK(F_SETLK), SETS_LOCK(F_SETLKW), SETS_LOCK(F_OFD_SETLK), SETS_LOCK(F_OFD_SETLKW),
    GETS_LOCK(F_GETLK), GETS_LOCK(F_OFD_GETLK),
    FCNTL(F_GETOWN_EX, OUT(owner, struct f_owner_ex)), FCNTL(F_SETOWN_EX, IN(owner, struct f_owner_ex)),
    FCNTL(F_GETOWN, UNUSED), FCNTL(F_SETOWN, INT(owner)), FCNTL(F_GETSIG, UNUSED), FCNTL(F_SETSIG, INT(signal)),
    FCNTL(F_GETLEASE, UNUSED), FCNTL(F_SETLEASE, INT(lease)), FCNTL(F_NOTIFY, INT(events)),
    FCNTL(F_GETPIPE_SZ, UNUSED), FCNTL(F_SETPIPE_SZ, INT(size)),
    FCNTL(F_GET_SEALS, UNUSED), FCNTL(F_ADD_SEALS, INT(seals)),
    FCNTL(F_GET_RW_HINT, OUT(hint, uint64_t)), FCNTL(F_SET_RW_HINT, IN(hint, uint64_t)),
    OTHERWISE(INT(fd), INT(command), OPAQUE(argument)),
};

// A thread may wake others through memory that one of them has freed already, so only waiting reads the word.
#define FUTEX(number, ...) MASKED(FUTEX_CMD_MASK, number, __VA_ARGS__)
const Form futex_forms[] = {
    FUTEX(FUTEX_WAIT, IN(word, int), INT(operation), INT(value), IN(timeout, struct timespec)),
    FUTEX(FUTEX_WAIT_BITSET, IN(word, int), INT(operation), INT(value), IN(timeout, struct timespec), UNUSED, INT(bits)),
    FUTEX(FUTEX_WAKE, LONG(word), INT(operation), INT(count)),
    FUTEX(FUTEX_WAKE_BITSET, LONG(word), INT(operation), INT(count), UNUSED, UNUSED, INT(bits)),
    FUTEX(FUTEX_WAKE_OP, LONG(word), INT(operation), INT(count), INT(other_count), OUT(other_word, int), INT(change)),
    FUTEX(FUTEX_LOCK_PI, IN_OUT(word, int), INT(operation), UNUSED, IN(timeout, struct timespec)),
    OTHERWISE(LONG(word), INT(operation)),
};

typedef char TaskName[16];
#define PRCTL(number, ...) WHEN(number, INT(option), __VA_ARGS__)
const Form prctl_forms[] = {
    PRCTL(PR_GET_NAME, OUT(name, TaskName)), PRCTL(PR_SET_NAME, IN(name, char)),
    PRCTL(PR_GET_PDEATHSIG, OUT(signal, int)), PRCTL(PR_SET_PDEATHSIG, INT(signal)),
    PRCTL(PR_GET_CHILD_SUBREAPER, OUT(is_reaper, int)), PRCTL(PR_GET_TSC, OUT(state, int)),
    PRCTL(PR_GET_TID_ADDRESS, OUT(address, void *)), PRCTL(PR_SET_PTRACER, INT(pid)),
    WHEN(0x41555856 /* PR_GET_AUXV */, INT(option), OUT_ARRAY(vector, char, 3), LONG(size)),
    // The others take numbers, or only read memory. Callers leave out the arguments that they do not need.
    OTHERWISE(INT(option)),
};

// Programs set only one member of the event's data, which is a union.
const Form epoll_ctl_forms[] = {
    WHEN(EPOLL_CTL_DEL, INT(epfd), INT(operation), INT(fd)),
    OTHERWISE(INT(epfd), INT(operation), INT(fd), IN_FIELDS(event, struct epoll_event, FIELD(struct epoll_event, events))),
};

#define IPC(number, ...) WHEN(number, INT(id), INT(command), __VA_ARGS__)
const Form shmctl_forms[] = {
    IPC(IPC_STAT, OUT(status, struct shmid_ds)), IPC(SHM_STAT, OUT(status, struct shmid_ds)),
    IPC(IPC_INFO, OUT(limits, struct shminfo)), IPC(SHM_INFO, OUT(usage, struct shm_info)),
    IPC(IPC_SET, IN_FIELDS(status, struct shmid_ds, 0)), IPC(IPC_RMID, UNUSED),
    IPC(SHM_LOCK, UNUSED), IPC(SHM_UNLOCK, UNUSED),
    OTHERWISE(INT(id), INT(command), OPAQUE(buffer)),
};

const Form msgctl_forms[] = {
    IPC(IPC_STAT, OUT(status, struct msqid_ds)), IPC(MSG_STAT, OUT(status, struct msqid_ds)),
    IPC(IPC_INFO, OUT(limits, struct msginfo)), IPC(MSG_INFO, OUT(usage, struct msginfo)),
    IPC(IPC_SET, IN_FIELDS(status, struct msqid_ds, 0)), IPC(IPC_RMID, UNUSED),
    OTHERWISE(INT(id), INT(command), OPAQUE(buffer)),
};

#define SEMCTL(number, ...) WHEN(number, INT(id), UNUSED, INT(command), __VA_ARGS__)
const Form semctl_forms[] = {
    SEMCTL(IPC_STAT, OUT(status, struct semid_ds)), SEMCTL(SEM_STAT, OUT(status, struct semid_ds)),
    SEMCTL(IPC_INFO, OUT(limits, struct seminfo)), SEMCTL(SEM_INFO, OUT(usage, struct seminfo)),
    SEMCTL(SETVAL, INT(value)), SEMCTL(GETALL, BY(values, semaphores, 0)), SEMCTL(SETALL, IN(values, short)),
    OTHERWISE(INT(id), UNUSED, INT(command)),
};

#define PTRACE(number, ...) WHEN(number, INT(request), INT(pid), UNUSED, __VA_ARGS__)
const Form ptrace_forms[] = {
    PTRACE(PTRACE_PEEKTEXT, OUT(word, long)), PTRACE(PTRACE_PEEKDATA, OUT(word, long)),
    PTRACE(PTRACE_PEEKUSER, OUT(word, long)), PTRACE(PTRACE_GETEVENTMSG, OUT(message, long)),
    PTRACE(PTRACE_GETREGS, OUT(registers, struct user_regs_struct)),
    PTRACE(PTRACE_GETFPREGS, OUT(registers, struct user_fpregs_struct)),
    PTRACE(PTRACE_GETSIGINFO, OUT(info, siginfo_t)),
    OTHERWISE(INT(request), UNUSED, UNUSED, OPAQUE(data)),
};

const Form seccomp_forms[] = {
    WHEN(SECCOMP_GET_NOTIF_SIZES, INT(operation), INT(flags), OUT(sizes, struct seccomp_notif_sizes)),
    OTHERWISE(INT(operation), INT(flags)),
};

#define KEYCTL(number) WHEN(number, INT(operation), INT(key), FILLED(buffer, char, 4), LONG(size))
const Form keyctl_forms[] = {
    KEYCTL(KEYCTL_READ), KEYCTL(KEYCTL_DESCRIBE), KEYCTL(KEYCTL_GET_SECURITY),
    OTHERWISE(INT(operation), OPAQUE(first), OPAQUE(second), OPAQUE(third)),
};

#define REGISTER(number, ...) WHEN(number, INT(fd), INT(opcode), __VA_ARGS__, INT(count))
const Form io_uring_register_forms[] = {
    REGISTER(0 /* BUFFERS */, IN_ARRAY(buffers, struct iovec, 4)), REGISTER(2 /* FILES */, IN_ARRAY(files, int, 4)),
    REGISTER(4 /* EVENTFD */, IN(event, int)), REGISTER(8 /* PROBE */, {"probe", effect_driver, 0, 0, 0, 0}),
    OTHERWISE(INT(fd), INT(opcode), OPAQUE(argument), INT(count)),
};
// clang-format on
