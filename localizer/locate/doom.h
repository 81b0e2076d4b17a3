/*
 * Recognizes lost probes that an open fault would have taken anyway. Where their copies stopped is
 * no evidence of another fault: the links before a black hole may show no passes to weigh against a
 * few lost copies.
 */
#pragma once

#include "localizer/locate/ledger.h"

bool doom_awaited(const struct ledger *ledger, struct routes *routes,
                  const struct path_record *record);

/* Whether such a fault may lie on an unknown stretch after the probe's last sighting. */
bool doom_may_await(const struct ledger *ledger, struct routes *routes,
                    const struct path_record *record);
