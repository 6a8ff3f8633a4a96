// lifecycle.h: what the files behind process.h share.
#pragma once
#include "runtime/process/process.h"

const char *environment_value(char *const envp[], const char *name);
void environment_start(char **envp); // takes ranksan's variables out of the program's sight
// Replaces a process that is not to be checked: see Start. `given` is the name that exec was given.
_Noreturn void process_start_again(const char *executable, const char *given, char **argv, char **envp);
char *const *process_spawn(const char *path, char *const envp[], void *room); // as process_exec, for a new child
// libc's system and popen take no environment. This is `command` with a start that sets it, in private memory, or NULL
// if the shell is to run without the runtime.
char *process_shell_command(const char *command);
void exec_start(void);
void interposers_start(void);
void lookups_start(void);
void exit_start(void);
void native_threads_start(void);
void *native_signal_stack_take(void); // gives the calling thread one
bool process_is_original(void);       // not made by fork or vfork
bool process_is_vfork_child(void);    // made by vfork, so its memory is its parent's
// Stops the process so that a debugger finds this thread at the program's instruction, and returns when it goes on.
void halt_for_debugger(void);
extern THREAD_LOCAL const ucontext_t *crashed_context; // set while a fatal signal is explained

void unseen_calls_start(void); // at exit, the check fails if calls went past the runtime
