/* Narrows an `mtu` fault down to the largest packet that passes, by probing in between. */
#pragma once

#include "localizer/locate/ledger.h"
#include "localizer/locate/watchlist.h"

void sizing_note_loss(const struct health *health, struct open_fault *entry,
                      const struct path_record *record);
/* Revises the faults whose search has ended. */
void sizing_tick(struct health *health, struct ledger *ledger, uint64_t now_ns);
void sizing_list_watches(const struct ledger *ledger, struct watchlist *list);
