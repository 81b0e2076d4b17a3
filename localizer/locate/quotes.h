/* What counters add to a fault that probes found: readings to quote, a narrower place, a cause. */
#pragma once

#include "localizer/locate/fault.h"
#include "localizer/locate/signs.h"

/* Adds what stands out at the fault's suspects to fault->quotes. */
void quotes_gather(const struct signs *signs, struct fault *fault, uint64_t now_ns);
/* Likewise at one link. */
void quotes_gather_link(const struct signs *signs, uint32_t id, struct fault *fault,
                        uint64_t now_ns);
/* Carries over what an earlier revision quoted of the same place, and counters no longer show. */
void quotes_keep(const struct topology *topology, const struct quotes *earlier,
                 struct fault *fault);
/* Whether the later ones are worth a revision. */
bool quotes_are_news(const struct quotes *earlier, const struct quotes *later);

/* Whether a link counts enough damaged frames to account for a fault's loss. */
bool quotes_blame_cable(const struct signs *signs, uint32_t link, const struct fault *fault,
                        uint64_t now_ns);
/* Of several suspected links, keeps those against which counters speak, if there are any. */
void quotes_narrow(const struct signs *signs, struct fault *fault, uint64_t now_ns);
