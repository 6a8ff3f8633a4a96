// commands.h: the calls that give a stream work, or wait for it. Each makes the real call.
#pragma once
#include "runtime/devices/contract.h"

void perform_command(DeviceCall *call);
void perform_wait(DeviceCall *call);
void perform_call_back(DeviceCall *call);
bool is_captured(const DeviceCall *call); // its stream is recording a graph, so the command does not run now
