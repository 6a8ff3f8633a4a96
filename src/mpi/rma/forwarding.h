// forwarding.h: sends the records of completed accesses to their targets, which search them for races.
// They leave in batches, at the latest with the rank's next release; repeats of recent ones wait for a full batch or a
// drain. All but the last needs the channel's lock.
#pragma once
#include "mpi/rma/window.h"

void forward_later(Window *window, Peer *peer, Records *records); // leaves the list empty
void forward_to(Window *window, Peer *peer);
void forward_all(Window *window);
void forward_what_is_due(void); // of all windows, except to targets that do not keep up

bool forwarding_is_drained(const Window *window);  // every target has all records of this rank
void forwarding_ask(Window *window);               // sends all, and asks the targets to say when they have them
void forwarding_drain(Window *window, Call *call); // waits until they do

Handler take_rma_accesses;
Handler take_rma_ack;
