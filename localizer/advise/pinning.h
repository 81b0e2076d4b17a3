/* The pins that the switches should have: of each flow its newest that avoids links out of use. */
#pragma once

#include "localizer/advise/journal.h"

/* It points into the journal's actions, so it is void once one of them has changed. */
struct pinning {
	const struct pin **pins;
	uint32_t count;
	struct intmap by_name;
};

/* `gone` is by link. Returns 0 or -ENOMEM; pinning_fini() is due either way. */
int pinning_init(struct pinning *pinning, const struct journal *journal, const bool *gone);
/* Leaves it zeroed. */
void pinning_fini(struct pinning *pinning);

/* NONE or NULL if the flow has none. */
uint32_t pinning_index(const struct pinning *pinning, const struct flow_name *name);
const struct pin *pinning_find(const struct pinning *pinning, const struct flow_name *name);
