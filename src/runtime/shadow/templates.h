// templates.h: shadow pages that hold one value throughout and cost no memory until they are written. They are
// private mappings of a small file that is full of that value.
#pragma once
#include "runtime/base/base.h"

void templates_start(void);
// False if the kernel cannot spare the mappings; the pages are then writable and hold anything.
bool template_cover(Range shadow_pages, uint8_t value);
// Makes them zero pages again. False, with nothing changed, if the kernel cannot spare the mappings.
bool template_uncover(Range shadow_pages);
