// children.h: what became of the processes that a rank's main process started, once that one has ended.
#pragma once
#include "supervisor/rank/intake.h"

// Signals the user's programs and the inner jobs' fronts that still run, and counts them. The signal may be 0.
size_t children_signal(const Processes *processes, int signal_number);
// Says so if the user's program was never reached.
void remark_on_wrapper(Intake *intake, const Process *main);
// Says which of the programs were cut short. Returns whether a fatal fault ended one.
bool remark_on_children(Intake *intake);
