// findings.h: the runtime's own side of rs_raise. Any thread may call, from any instruction.
#pragma once
#include "runtime/base/base.h"

// `halt` stops the calling thread for a debugger.
void findings_start(void (*halt)(void));
// If set, it adds related entries to a finding that is new and has a site. Their texts go in `room`, of MAX_TEXT bytes.
extern void (*add_user_terms)(Finding *finding, void *room);
extern StackId (*add_script_lines)(StackId stack); // likewise, to its own stack
void findings_forked(void);
// Counts a repeat and returns true, if this fault was raised before with this stack and no texts but these two.
// It spares a fault in a hot loop the work of describing itself.
bool finding_repeated(Fault fault, StackId stack, const char *first_text, const char *second_text);
// While it is above zero, this thread raises only findings that end the job.
extern THREAD_LOCAL int findings_muted;
uint64_t findings_count(void);    // so far, with repeats, but without those that were suppressed
StackId finding_last_stack(void); // of this thread's last error
bool job_has_ended(void);         // whether rs_end_job was called
// Sends the counts, and the process's last record.
void findings_end(EndReason reason, int status);
