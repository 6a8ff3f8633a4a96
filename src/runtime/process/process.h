// process.h: the life of a checked process: start, threads, fork, exec, fatal signals and exit.
#pragma once
#include "runtime/base/base.h"
#include <signal.h>
#include <ucontext.h>

// Called by the constructor, before libc's own has run. Starts every part, and ends with takeover_prepare().
void process_start(void);
// The part of that which the allocator needs, for when another library's constructor comes first. Runs once.
void process_start_memory(void);
// Runs the exit hooks and the leak scan, and tells the supervisor. Only the first call does anything, and none in the
// child of a vfork. It keeps the vector state. Natively it is arranged for exit and _exit.
void process_exit(int status);
// Around a fork by translated code: locks_before_fork(), then locks_after_fork() in the parent and this in the child.
// A fork by native code is seen to.
void process_forked(void);

// Before an execve. Returns the environment to pass in place of `envp`, built in `room`, and tells the supervisor.
// That one decides whether the new program gets the runtime. Safe after vfork.
size_t process_exec_room(char *const envp[]);
char *const *process_exec(const char *path, char *const envp[], void *room);

// Explains a signal that is about to kill the process, and returns once the report is written.
// `context` holds the program's own registers. Needs 64 KB of stack.
void crash_report(int signal, const siginfo_t *info, const ucontext_t *context);
// Says where this rank is, when the job is interrupted. Inside an MPI call, that call is named instead of `site`.
void position_report(const Site *site);
