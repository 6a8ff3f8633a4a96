// status.h: the board that record/status.h describes. Each thread of the program writes only its own entry.
#pragma once
#include "runtime/api/status.h"
#include "runtime/base/base.h"

extern StatusBoard status_board;
FramesAt frames_of(StackId stack);

void status_thread_began(void);
void status_thread_ending(void);
void status_forked(void);

// Round a system call of translated code.
void status_enter_syscall(const Site *site);
void status_leave_syscall(void);

void status_note_question(void); // for the signal's handler; the next status_answer then posts the place
void status_answer(const Site *site);
bool status_is_unanswered(void);
