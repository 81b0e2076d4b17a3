/* Turns the schedule's choices into frames. */
#pragma once

#include "common/wire/stencil.h"
#include "prober/schedule.h"

#define PRESS_DSCPS 64

struct press {
	const struct plane *plane;
	uint32_t own_address, id_step;
	uint32_t *switch_addresses; /* denser than the topology's */
	uint8_t ethernet[ETHERNET_BYTES];
	struct stencil stencils[SHAPES][PRESS_DSCPS][PROBE_PATTERNS]; /* for the plane's DSCPs */
};

/* Returns 0 or -ENOMEM; press_fini() is due either way. */
int press_init(struct press *press, const struct topology *topology, const struct plane *plane,
               uint32_t id_step);
void press_fini(struct press *press);

/* Due before the first frame. */
void press_set_addresses(struct press *press, const struct mac *own, const struct mac *gateway);

/* At most 64, whose ids go up from first_id in steps of id_step. */
void press_write(const struct press *press, const struct choice *choices, unsigned count,
                 uint32_t first_id, uint8_t *const frames[], uint16_t lengths[]);
