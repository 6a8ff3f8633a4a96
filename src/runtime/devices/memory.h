// memory.h: the calls that allocate, pin and release memory. Each makes the real call.
#pragma once
#include "runtime/devices/contract.h"

void perform_allocate(DeviceCall *call);
void perform_register(DeviceCall *call);
void perform_new_buffer(DeviceCall *call);
void perform_free(DeviceCall *call);
void perform_reset(DeviceCall *call);
