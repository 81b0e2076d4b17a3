/* Advice that cures no fault: weights for an uneven fabric, and paths for colliding flows. */
#pragma once

#include "localizer/advise/forwarding.h"
#include "localizer/advise/port_book.h"
#include "localizer/advise/review.h"

/* What weights would do for the links in use. It starts zeroed, and is kept while they stay. */
struct weighing {
	uint64_t digest;
	bool done;
	double gain;                   /* for traffic from all NICs to all others */
	struct forwarding *forwarding; /* NULL unless they gain something */
};

void weighing_fini(struct weighing *weighing);

/* It keeps in *worthwhile_ns since when a placement has promised enough. Returns 0 or -ENOMEM. */
int tuning_advise(const struct review *review, struct weighing *weighing,
                  const struct port_book *ports, uint64_t *worthwhile_ns);
