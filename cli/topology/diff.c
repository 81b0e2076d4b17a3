#include "cli/topology/diff.h"

#include <stdlib.h>
#include <string.h>

struct comparison {
	struct cabling *cabling;
	bool *explained; /* by cable of the wiring */
	bool complete;   /* the wiring is a list of all cables, and not some devices' views */
	json_t *differences;
	json_int_t n_matching, n_unchecked;
};

static json_t *port_json(const struct cabling *cabling, uint32_t port)
{
	char text[PORT_TEXT_SIZE];

	return port == NONE ? json_null() : json_string(cabling_port_text(cabling, port, text));
}

static void add(struct comparison *comparison, const char *kind, uint32_t port, uint32_t planned,
                uint32_t found)
{
	const struct cabling *cabling = comparison->cabling;

	if (json_array_append_new(comparison->differences,
	                          json_pack("{ss so so so}", "kind", kind, "port",
	                                    port_json(cabling, port), "planned",
	                                    port_json(cabling, planned), "found",
	                                    port_json(cabling, found))))
		census_fail(cabling->census, "out of memory");
}

static void compare(struct comparison *comparison, const struct cable *planned)
{
	const struct cabling *cabling = comparison->cabling;
	bool visible = comparison->complete, miswired = false;

	for (unsigned side = 0; side < 2; side++) {
		uint32_t near = planned->ports[side], far = planned->ports[!side];
		uint32_t cable = cabling->ports[near].cable;

		visible |= cabling->census->devices[cabling->ports[near].device].reported;
		if (cable == NONE)
			continue;

		uint32_t found = cable_far_port(&cabling->cables[cable], near);

		comparison->explained[cable] = true;
		if (found == far || cabling_may_be(cabling, found, far) ||
		    cabling_may_be(cabling, far, found)) {
			comparison->n_matching += !miswired;
			return;
		}
		add(comparison, "miswired", near, far, found);
		miswired = true;
	}
	if (!miswired && visible)
		add(comparison, "missing", planned->ports[0], planned->ports[1], NONE);
	comparison->n_unchecked += !miswired && !visible;
}

static json_t *compare_all(struct cabling *cabling, const struct cable *plan, uint32_t n_planned)
{
	struct comparison comparison = {.cabling = cabling,
	                                .explained = calloc(cabling->n_cables + 1, sizeof(bool))};
	const struct census *census = cabling->census;

	if (!comparison.explained)
		return NULL;
	comparison.differences = json_array();
	for (uint32_t i = 0; i < census->n_claims; i++)
		comparison.complete |= census->claims[i].origin.file > 0 &&
		                       !census->claims[i].observed && !census->claims[i].partial;
	for (uint32_t i = 0; i < n_planned; i++)
		compare(&comparison, &plan[i]);
	/* Plans seldom list the management network. */
	for (uint32_t id = 0; id < cabling->n_cables; id++)
		if (!comparison.explained[id] && cabling->cables[id].use != USE_MANAGEMENT)
			add(&comparison, "unplanned", cabling->cables[id].ports[0], NONE,
			    cabling->cables[id].ports[1]);
	free(comparison.explained);
	return json_pack("{sI sI so}", "matching", comparison.n_matching, "unchecked",
	                 comparison.n_unchecked, "differences", comparison.differences);
}

json_t *cabling_diff(struct cabling *cabling)
{
	cabling_name(cabling);
	cabling_connect(cabling, 0, 1);

	struct cable *plan = cabling->cables;
	uint32_t n_planned = cabling->n_cables;

	cabling->cables = NULL;
	cabling_connect(cabling, 1, NONE);
	cabling_classify(cabling);

	json_t *result = cabling->census->failed ? NULL : compare_all(cabling, plan, n_planned);

	free(plan);
	if (result && !cabling->census->failed)
		return result;
	census_fail(cabling->census, "out of memory");
	json_decref(result);
	return NULL;
}
