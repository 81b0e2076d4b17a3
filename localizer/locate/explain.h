/* What the open faults account for, and what is therefore no evidence of a further one. */
#pragma once

#include "localizer/locate/ledger.h"

/* The chance of a loss under the open faults, and the one that accounts for it alone, or NULL. */
double explain_loss(const struct ledger *ledger, struct routes *routes, const struct loss *loss,
                    struct open_fault **owner);

/*
 * Whether an open fault would have taken the probe anyway. Where its copies stopped then says
 * nothing: the links before a black hole may show no passes to weigh against a few lost copies.
 */
bool explain_is_doomed(const struct ledger *ledger, struct routes *routes,
                       const struct path_record *record);
/* Whether such a fault may lie on an unknown stretch after the probe's last sighting. */
bool explain_may_be_doomed(const struct ledger *ledger, struct routes *routes,
                           const struct path_record *record);

/* Whether a link that is known to corrupt may have damaged the probe's copy on its own way. */
bool explain_damaged_copy(const struct ledger *ledger, struct routes *routes,
                          const struct path_record *record);
