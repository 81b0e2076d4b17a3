/* A Clos fabric and faults on it, for tests of what comes after detection. */
#pragma once

#include "lab/clos.h"
#include "localizer/locate/fault.h"
#include "tests/unit/json_text.h"

static inline struct topology *fabric_new(struct clos clos)
{
	struct error error;
	json_t *document = clos_topology(&clos, &error);
	struct topology *topology =
		document ? topology_from_json(document, ADDRESSES_REQUIRED, &error) : NULL;

	ck_assert_msg(topology, "%s", error.text);
	json_decref(document);
	return topology;
}

/* A black hole on the link that leaves a port. */
static inline struct fault fabric_fault(const struct topology *topology, uint32_t id,
                                        const char *port)
{
	uint32_t link = topology_find_port(topology, port);

	ck_assert_uint_ne(link, NONE);
	return (struct fault){.id = id,
	                      .revision = 1,
	                      .open = true,
	                      .suspects = {.list = {{COMPONENT_LINK, link}}, .count = 1},
	                      .confidence = 0.999,
	                      .loss = 1,
	                      .first_seen_ns = NS_PER_S,
	                      .located_ns = NS_PER_S + 360 * NS_PER_MS};
}

static inline const char *text_at(const json_t *object, const char *key)
{
	const char *text = json_string_value(json_object_get(object, key));

	ck_assert_msg(text, "\"%s\" is no string", key);
	return text;
}

static inline void assert_json_at(const json_t *object, const char *key, const char *expected)
{
	json_t *wanted = json_from_text(expected), *found = json_object_get(object, key);

	ck_assert_msg(json_equal(found, wanted), "\"%s\" is %s", key,
	              json_dumps(found, JSON_ENCODE_ANY));
	json_decref(wanted);
}
