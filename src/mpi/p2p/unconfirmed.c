#include "mpi/p2p/unconfirmed.h"
#include "base/table.h"

typedef struct {
  Keyed by_serial;
  HiddenDeadlock *deadlock;
} Unconfirmed;

static Table findings, receivers;

bool unconfirmed_depends_on(int receiver) { return table_find(&receivers, receiver, 0) != NULL; }

void unconfirmed_keep(HiddenDeadlock *deadlock, int receiver, uint64_t serial) {
  if (table_find(&findings, serial, 0)) {
    hidden_deadlock_raise(deadlock);
    return;
  }
  Unconfirmed *finding = table_add_new(&findings, sizeof *finding, serial, 0);
  finding->deadlock = deadlock;
  if (!unconfirmed_depends_on(receiver)) table_add_new(&receivers, sizeof(Keyed), receiver, 0);
}

static void discard(Table *table, Keyed *record) {
  if (record) table_remove(table, record);
  rs_private_free(record);
}

void unconfirmed_settle(int receiver, const Ack *ack) {
  Unconfirmed *finding = table_find(&findings, ack->serial, 0);
  if (!finding) return;
  if (ack->received) hidden_deadlock_raise(finding->deadlock);
  else hidden_deadlock_drop(finding->deadlock);
  discard(&receivers, table_find(&receivers, receiver, 0));
  discard(&findings, &finding->by_serial);
}
