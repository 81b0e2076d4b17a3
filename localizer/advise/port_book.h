/* The paths that shadow probes have shown for source ports between two NICs. */
#pragma once

#include "common/model/shadow.h"
#include "localizer/advise/action.h"

/* When it is full, it begins anew. */
#define PORT_BOOK_ENTRIES 16384
#define PORT_BOOK_TRIES 256 /* for one pair of NICs */

/* It starts zeroed. */
struct port_book {
	uint64_t since_ns; /* what it holds is void once routes have changed */
	uint32_t count;
	struct port_entry {
		uint32_t source, destination;
		uint16_t source_port, destination_port;
		struct way way; /* empty if the probes showed no single one */
	} entries[PORT_BOOK_ENTRIES];
};

void port_book_keep_since(struct port_book *book, uint64_t changed_ns);

/* Sets the pin's new_port, if a port is known to take its way. */
bool port_book_fill(const struct port_book *book, struct pin *pin);
/* The next flow to trace for a pin. False once its pair has had its tries. */
bool port_book_next(const struct port_book *book, const struct pin *pin, struct shadow_flow *flow);
void port_book_note(struct port_book *book, const struct topology *topology,
                    const struct shadow_flow *flow, const struct shadow_result *result);
