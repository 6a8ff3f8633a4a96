// interceptors.h: the routines of libc that the runtime replaces, because they read past the end on purpose.
#pragma once

// Finds libc's own routines and, at --level=full, redirects them. Comes before takeover_prepare().
void interceptors_start(void);
void tuning_start(const char *threshold_variable, const char *tunables); // values from the environment, or NULL
