/* A fault's row, and the terms by which it is found. */
#pragma once

#include "common/model/topology.h"
#include "localizer/store/sql.h"

#define TERM_ANY "any"
#define TERM_SIZE (PORT_TEXT_SIZE + 16)

/* "port=leaf1:swp1". NULL if the value is. One that is too long is cut, and matches nothing. */
const char *fault_term(const char *field, const char *value, char term[TERM_SIZE]);
/*
 * An object whose keys are a published fault's terms: its kind, its jobs, the devices that it
 * names or that its cables end at, and both ports of each of its cables. NULL when out of memory.
 */
json_t *fault_terms(const struct topology *topology, const json_t *fault);

/* Adds the fault or replaces it. The sketch may be NULL. */
void fault_rows_put(struct sql *sql, const json_t *fault, const json_t *terms,
                    const json_t *sketch);
void fault_rows_put_revision(struct sql *sql, uint64_t seq, const json_t *fault);

static inline uint32_t fault_number(const json_t *fault, const char *key)
{
	return json_integer_value(json_object_get(fault, key));
}

static inline bool fault_is_closed(const json_t *fault)
{
	return json_is_string(json_object_get(fault, "closed_at"));
}
