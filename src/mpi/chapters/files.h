// files.h: the functions that contracts/files.def names. What is read from a file is defined; writing undefined bytes
// to one is no fault, since records have padding.
#pragma once
#include "mpi/core/handles.h"

int read_file(Call *call);
int start_transfer(Call *call);
void note_mode(Call *call);
void note_view(Call *call);
void check_view(Call *call);
void check_file_access(Call *call);
void check_no_transfers(Call *call);

// Split collectives, of which a file has one at a time.
void check_no_split(Call *call);
void check_split_begun(Call *call);
int begin_split(Call *call);
int end_split(Call *call);

void file_free(struct File *file); // takes NULL too
