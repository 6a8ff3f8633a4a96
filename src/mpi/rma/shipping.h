// shipping.h: sends the records of completed accesses to their targets, which search them for races.
// They leave in batches, and at the latest with the rank's next release. Unless it says so, all needs the channel's
// lock.
#pragma once
#include "mpi/rma/window.h"

void shipping_take(Window *window, Peer *peer, Records *records); // leaves the list empty
void shipping_send(Window *window, Peer *peer);
void shipping_send_all(Window *window);
void shipping_send_due(Window *window);           // likewise, but for targets that do not keep up
bool shipping_is_settled(const Window *window);   // every target has all records of this rank
void shipping_settle(Window *window, Call *call); // waits until it is so; call it without the lock
Handler take_rma_accesses;
Handler take_rma_ack;
