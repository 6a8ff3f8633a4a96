// bindings.h: puts ranksan between the program and the device runtimes that are loaded.
#pragma once
#include "runtime/devices/contract.h"

void devices_start(void);

const Binding *binding_of_thunk(unsigned number);
// What the program is to call in place of `function`, which `runtime` has given for `name`.
void *binding_entry_for(const DeviceRuntime *runtime, const char *name, void *function, bool per_thread);
Range device_allocation_at(uintptr_t address); // as any loaded runtime knows it; empty if none does
