/* The links that the probers should test harder: suspects, and the siblings that would clear them.
 */
#pragma once

#include "common/base/random.h"
#include "common/model/records.h"
#include "localizer/locate/suspects.h"

/* Links beyond WATCHES_MAX are left out, so add the most urgent first. */
struct watchlist {
	const struct topology *topology;
	struct random random;
	struct watch watches[WATCHES_MAX];
	uint32_t count;
};

/* Spreads a rate over the links of all the suspects. */
void watchlist_add_suspects(struct watchlist *list, const struct suspects *suspects, uint32_t rate);
/* Likewise, but with new five-tuples. */
void watchlist_explore_suspects(struct watchlist *list, const struct suspects *suspects,
                                uint32_t rate);

/* Marks the watches from number `first` on as faint. */
void watchlist_mark_faint(struct watchlist *list, uint32_t first);

/* Gives the rate to each wider component around a suspect: its cable or host, and its switch. */
void watchlist_add_siblings(struct watchlist *list, struct component suspect, uint32_t rate);
