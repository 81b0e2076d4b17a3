/* Reads the port and the value of a gNMI leaf that a mapping knows. */
#pragma once

#include "collector/counters/gnmic.h"
#include "collector/counters/mappings.h"

#define LEAF_NAME_SIZE (NAME_MAX_BYTES + 1)

/* "" if the leaf names no port. */
const char *leaf_port_name(const struct gnmi_leaf *leaf, const struct match *match,
                           char name[LEAF_NAME_SIZE]);
/* Whether it is an entry of SONiC's name maps, whose value is the OID of the port or queue `name`.
 */
bool leaf_names_oid(const struct gnmi_leaf *leaf, char name[LEAF_NAME_SIZE]);
/* Tells apart the queues, lanes or priorities of one port. */
uint64_t leaf_instance(const struct gnmi_leaf *leaf, const struct match *match);
uint8_t leaf_priorities(const struct gnmi_leaf *leaf, const struct counter_mapping *mapping);

/*
 * A counter's total, a gauge in its reading's unit, an enum oper_state, or a hash of anything else.
 * Returns 0, -ENODATA if the device says that it does not know, or -EINVAL.
 */
int leaf_value(const struct gnmi_leaf *leaf, const struct counter_mapping *mapping,
               uint64_t *value);
