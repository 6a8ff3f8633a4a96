// compiler_checks.h: turns the failure of a check that a compiler built in into a finding.
#pragma once
#include "runtime/base/base.h"

// Each library announces its failure on standard error, linked statically or not. Call before every system call.
void compiler_checks_watch(long number, const long arguments[6], const Site *site);
// One has failed that ends the process, so how it ends is no second fault.
bool fatal_check_has_failed(void);
