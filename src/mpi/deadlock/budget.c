#include "mpi/deadlock/budget.h"
#include "base/table.h"
#include "mpi/deadlock/wait.h"

#define SITE_CREDIT SECOND
#define TOTAL_CREDIT (6 * SECOND)
#define LONGEST_PATIENCE (2 * SECOND)
#define SHORTEST_PATIENCE (SECOND / 2) // still enough to find a deadlock
#define FEE (50 * MICROSECOND)         // for each hold however short, so that a busy site soon falls back to samples
enum { SITE_INCOME_DIVISOR = 50, TOTAL_INCOME_DIVISOR = 20, CALLS_PER_PAYDAY = 16, MOST_HALVINGS = 8 };

typedef struct {
  Time debt, paid_until;
} Account;

typedef struct {
  Keyed by_stack;
  Account account;
  unsigned refusals, timeouts;
  bool retired;
} HeldSite;

static Table sites;
static Account total;
static Time patience = LONGEST_PATIENCE;

static HeldSite *site_of(StackId stack) {
  HeldSite *site = table_find(&sites, stack, 0);
  if (site) return site;
  site = table_add_new(&sites, sizeof *site, stack, 0);
  site->account.paid_until = time_now();
  if (!total.paid_until) total.paid_until = site->account.paid_until;
  return site;
}

static void pay_in(Account *account, Time now, int divisor) {
  account->debt = larger(account->debt - (now - account->paid_until) / divisor, 0);
  account->paid_until = now;
}

static bool has_credit(const HeldSite *site) { return site->account.debt < SITE_CREDIT && total.debt < TOTAL_CREDIT; }

bool wait_may_hold(StackId stack) {
  HeldSite *site = site_of(stack);
  if (site->retired) return false;
  if (!has_credit(site) && site->refusals++ % CALLS_PER_PAYDAY == 0) {
    Time now = time_now();
    pay_in(&site->account, now, SITE_INCOME_DIVISOR);
    pay_in(&total, now, TOTAL_INCOME_DIVISOR);
  }
  if (!has_credit(site)) return false;
  site->account.debt += FEE;
  return true;
}

Time budget_patience(void) { return patience; }

Time budget_dwindling_patience(StackId stack) { return patience >> smaller(site_of(stack)->timeouts, MOST_HALVINGS); }

void budget_spend(StackId stack, Time held) {
  site_of(stack)->timeouts += held >= budget_dwindling_patience(stack);
  site_of(stack)->account.debt += held;
  total.debt += held;
  if (held >= patience) patience = larger(patience / 2, SHORTEST_PATIENCE);
}

void budget_retire(StackId stack) { site_of(stack)->retired = true; }
