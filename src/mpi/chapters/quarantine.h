// quarantine.h: keeps the library from handing a freed handle's value to the next object, for which a stale copy would
// then pass. Any thread may call. requests/alias.h does the same for requests.
#pragma once
#include "mpi/core/handles.h"

// BY, where nothing shows when the object is freed: the library hears of it only some frees later.
int free_later(Call *call);
void free_datatypes_at_once(Call *call); // AFTER a call that may put an attribute, and so a callback, on a datatype

// Where it does show, the object is freed at once, and a placeholder takes its value.
void add_placeholder(Call *call);         // AFTER
void add_message_placeholder(Call *call); // AFTER

// For each new handle. Gives back the library's scarce contexts long before it would run out.
void quarantine_note_made(Call *call, const Handle *made);
void quarantine_empty(void);
