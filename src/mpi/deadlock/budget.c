#include "mpi/deadlock/budget.h"
#include "base/table.h"

#define HOLD_LIMIT (SECOND / 2)
#define FIRST_COLLECTIVE_LIMIT (2 * SECOND)
#define SITE_CREDIT (SECOND / 2)
#define TOTAL_CREDIT (2 * SECOND)
#define FEE (250 * MICROSECOND) // for each hold however short, so that a busy site soon falls back to samples
enum { SITE_INCOME_DIVISOR = 50, TOTAL_INCOME_DIVISOR = 20, REFUSALS_PER_CLOCK_READ = 16, MOST_HALVINGS = 10 };
enum { SKIPS_PER_SITE = 4096, SKIPS_PER_EXPIRY = 256 };

// A leaky bucket: holding adds to the debt, and a share of the passing time pays it off.
typedef struct {
  Time debt, paid_until;
} Account;

typedef struct {
  Keyed by_stack;
  Account account;
  unsigned refusals, halvings, expiries;
  int skips;
  bool retired;
} SiteBudget;

static Table sites;
static Account total;
static int allowance;
static unsigned collective_expiries;

static SiteBudget *site_of(StackId stack) {
  SiteBudget *site = table_find(&sites, stack, 0);
  if (site) return site;
  site = table_add_new(&sites, sizeof *site, stack, 0);
  site->account.paid_until = time_now();
  if (!total.paid_until) total.paid_until = site->account.paid_until;
  return site;
}

// ---- Holds ----

static void pay_in(Account *account, Time now, int divisor) {
  account->debt = larger(account->debt - (now - account->paid_until) / divisor, 0);
  account->paid_until = now;
}

static void pay_off(SiteBudget *site) {
  Time now = time_now();
  pay_in(&site->account, now, SITE_INCOME_DIVISOR);
  pay_in(&total, now, TOTAL_INCOME_DIVISOR);
}

static bool has_credit(const SiteBudget *site) { return site->account.debt < SITE_CREDIT && total.debt < TOTAL_CREDIT; }

static bool may_hold(SiteBudget *site) {
  if (site->retired) return false;
  if (!has_credit(site) && site->refusals++ % REFUSALS_PER_CLOCK_READ == 0) pay_off(site);
  if (!has_credit(site)) return false;
  site->account.debt += FEE;
  return true;
}

bool wait_may_hold(StackId stack) { return may_hold(site_of(stack)); }

// The limit halves each time that it expires, since the missing rank may be waiting for this one. Now and then it is
// longer again, which shows whether that rank is only late.
static Time collective_limit(const SiteBudget *site) {
  if (!site->expiries) return FIRST_COLLECTIVE_LIMIT >> smaller(collective_expiries, 2);
  unsigned doublings = site->halvings < MOST_HALVINGS ? 0 : (unsigned)__builtin_ctz(site->expiries) / 2;
  return FIRST_COLLECTIVE_LIMIT >> (site->halvings - smaller(doublings, MOST_HALVINGS));
}

// Many sends may have been chosen for a hold before the first of them has used up the credit. Those that follow are
// held for no longer than it takes to notice that.
Time budget_hold_limit(const Wait *wait) {
  SiteBudget *site = site_of(wait_holder(wait));
  if (wait->is_always_held) return collective_limit(site);
  pay_off(site);
  return site->account.debt < 2 * SITE_CREDIT && total.debt < 2 * TOTAL_CREDIT ? HOLD_LIMIT : 0;
}

void budget_spend(const Wait *wait, Time held, bool expired) {
  SiteBudget *site = site_of(wait_holder(wait));
  if (expired) allowance = SKIPS_PER_EXPIRY + 4 * world.size; // enough for a cycle through every rank
  if (!wait->is_always_held) {
    site->account.debt += held;
    total.debt += held;
  } else if (expired) {
    if (!site->expiries++) site->halvings = (unsigned)smaller(collective_expiries++, 2);
    site->halvings += site->halvings < MOST_HALVINGS;
  } else {
    while (site->halvings && FIRST_COLLECTIVE_LIMIT >> site->halvings < 4 * held) site->halvings--;
  }
}

// ---- Skipped waits ----

static bool may_skip(SiteBudget *site, int waits) {
  if (site->retired || (site->skips >= SKIPS_PER_SITE && allowance <= 0)) return false;
  if (site->skips < SKIPS_PER_SITE) site->skips += waits;
  else allowance -= waits;
  return true;
}

bool budget_may_skip(StackId stack, int waits) { return may_skip(site_of(stack), waits); }

Tracking budget_for_send(StackId stack, bool is_holdable) {
  SiteBudget *site = site_of(stack);
  return is_holdable && may_hold(site) ? TRACK_BY_HOLDING : may_skip(site, 1) ? TRACK_BY_SKIPPING : TRACK_NOTHING;
}

// It shrinks with each rank that it passes, so two ranks cannot keep each other's allowance alive.
int budget_allowance_to_pass_on(void) { return allowance - 1; }
void budget_take_allowance(int given) { allowance = (int)larger(allowance, given); }

void budget_retire(StackId stack) { site_of(stack)->retired = true; }
bool budget_is_retired(StackId stack) { return site_of(stack)->retired; }
