/* The parts of our support for .NET. */
#pragma once

#include "runtime/switch.h"

/* These stand for the stripped runtime's function in which a collection began. */
#define DOTNET_COLLECTION "garbage collection"
#define DOTNET_BACKGROUND_COLLECTION "background collection"

extern const struct vm_reader dotnet_reader;

/* Switches the dump and the map on and off, through the diagnostics socket. */
extern const struct late_switch dotnet_switch;

bool dotnet_is_present(struct proc *proc);

/* Whether its release survives describing its code, or nearly always does and that will do. */
bool dotnet_is_safe_to_switch(struct proc *proc, bool accepts_risk, struct error *error);
