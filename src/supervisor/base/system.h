// system.h: clocks, chance, descriptors, and ranksan's own complaints.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { SIGNALLED_STATUS = 128 }; // a shell adds the number of the signal

int64_t steady_ms(void); // for deadlines
int64_t epoch_ms(void);
void pause_ms(int64_t duration);
uint64_t random_number(void);
bool can_open_files(int count); // that many more, at once
void allow_most_files(void);    // raises the soft limit to the hard one

// One line on standard error, after "ranksan: ".
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);
// Complains, and exits with 125.
__attribute__((format(printf, 1, 2))) _Noreturn void refuse(const char *format, ...);
