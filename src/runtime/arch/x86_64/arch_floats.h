// arch_floats.h: the NaN that this processor makes. Its sign is set, unlike that of the constant NAN.
#pragma once
#include <stddef.h>
#include <stdint.h>

static inline uint64_t default_nan(size_t bytes) { return bytes == 4 ? 0xffc00000 : 0xfff8000000000000; }
