// arch_floats.h: the NaN that this processor makes, which is the same as the constant NAN.
#pragma once
#include <stddef.h>
#include <stdint.h>

static inline uint64_t default_nan(size_t bytes) { return bytes == 4 ? 0x7fc00000 : 0x7ff8000000000000; }
