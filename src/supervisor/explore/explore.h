// explore.h: --schedules. Runs the job again and again, with other matches each time, into one report.
#pragma once
#include "supervisor/options/options.h"

int explore_run(const Options *options, bool starts_launcher); // returns the exit status
