/* .NET's diagnostics socket, through which its dump and map are switched on and off. */
#pragma once

#include "runtime/switch.h"

extern const struct late_switch dotnet_switch;

bool dotnet_is_present(struct proc *proc);
