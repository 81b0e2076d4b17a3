/* Turns probes that crossed cables which the topology lacks into `miscabled` faults. */
#pragma once

#include "localizer/locate/ledger.h"

/* Beyond this many at once, further ones wait until a place is free. */
#define STRAYS_MAX 128

struct strays {
	const struct health *health;
	struct ledger *ledger;
	struct sighted_stray {
		struct stray stray;
		uint32_t count;
		uint32_t
			passed; /* over the cable that the topology has there, when first sighted */
		uint64_t first_ns, last_ns;
		struct path_record example;
	} sighted[STRAYS_MAX];
	uint32_t count;
};

void strays_add(struct strays *strays, const struct path_record *record, uint64_t now_ns);
void strays_tick(struct strays *strays, uint64_t now_ns);

/* Whether a port of the link's cable has been seen to lead elsewhere. */
bool strays_suspect(const struct strays *strays, uint32_t link);
/* Finds an unplanned cable at either end of a silent one, from copies that name no port. */
bool strays_explain(const struct strays *strays, uint32_t link, uint64_t now_ns,
                    struct stray *stray);
