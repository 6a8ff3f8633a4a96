// lifecycle.h: what the files behind process.h share.
#pragma once
#include "runtime/process/process.h"

const char *environment_value(char *const envp[], const char *name);
// Takes ranksan's variables out of the program's sight, unless its children are to be checked too.
void environment_start(char **envp);
void exec_start(void);
void interposers_start(void);
void exit_start(void);
void native_threads_start(void);
bool process_is_original(void);    // not made by fork or vfork
bool process_is_vfork_child(void); // made by vfork, so its memory is its parent's
// Stops the process so that a debugger finds this thread at the program's instruction, and returns when it goes on.
void halt_for_debugger(void);
extern THREAD_LOCAL const ucontext_t *crashed_context; // set while a fatal signal is explained

void note_unseen_mpi(void); // at exit: fails the check if MPI was used without a call being seen
