#include "localizer/api/fault_routes.h"

#include "common/base/text.h"
#include "localizer/api/window.h"
#include "localizer/report/job_report.h"

/* Takes the reference to `all`. A state of NULL means any. */
static json_t *select_by_state(json_t *all, const char *state, struct window *window)
{
	json_t *list = all ? json_array() : NULL, *member;
	size_t i;

	json_array_foreach(all, i, member) {
		const char *found = json_string_value(json_object_get(member, "state"));

		if ((!state || (found && strcmp(found, state) == 0)) && window_takes(window))
			list = report_append(list, json_incref(member));
	}
	json_decref(all);
	return list;
}

/* Takes the reference. */
static json_t *dearest_first(json_t *faults)
{
	size_t count = json_array_size(faults);
	json_t **sorted = calloc(count + 1, sizeof(json_t *));
	json_t *list = faults && sorted ? json_array() : NULL;

	for (size_t i = 0; list && i < count; i++)
		sorted[i] = json_array_get(faults, i);
	if (list)
		qsort(sorted, count, sizeof(json_t *), report_compare_costs);
	for (size_t i = 0; list && i < count; i++)
		list = report_append(list, json_incref(sorted[i]));
	free(sorted);
	json_decref(faults);
	return list;
}

static json_t *faults_in_state(struct api_routes *routes, const char *state)
{
	struct window window = {.limit = SIZE_MAX};

	return select_by_state(routes->backend.faults(routes->backend.context), state, &window);
}

json_t *fault_routes_open(struct api_routes *routes)
{
	return dearest_first(faults_in_state(routes, "open"));
}

void fault_routes_list(struct api_routes *routes, struct exchange *exchange)
{
	static const char *const states[] = {"open", "closed", "all", NULL};
	static const char *const orders[] = {"cost", "latest", NULL};
	const char *state = states[exchange_choice(exchange, "state", states, 0)];
	bool by_cost = exchange_choice(exchange, "sort", orders, strcmp(state, "open") != 0) == 0;
	struct window window = window_read(exchange, LIMIT_DEFAULT);
	json_t *all = faults_in_state(routes, strcmp(state, "all") == 0 ? NULL : state);
	json_t *list = select_by_state(by_cost ? dearest_first(all) : all, NULL, &window);

	window_answer(&window, exchange, "faults", list);
}

void fault_routes_get(struct api_routes *routes, struct exchange *exchange)
{
	uint64_t id;
	size_t i;

	if (text_to_uint(exchange->operand, 0, UINT32_MAX, &id)) {
		exchange_fail(exchange, MHD_HTTP_BAD_REQUEST,
		              "\"%.64s\" is not a fault's id, which is a number",
		              exchange->operand);
		return;
	}

	json_t *faults = routes->backend.faults(routes->backend.context), *fault;

	json_array_foreach(faults, i, fault) {
		if (json_integer_value(json_object_get(fault, "id")) == (json_int_t)id)
			exchange_answer(exchange, MHD_HTTP_OK, json_incref(fault));
	}
	exchange_fail(
		exchange, MHD_HTTP_NOT_FOUND,
		"there is no fault %u, or it is no longer kept; see `faultline faults --state "
		"all`",
		(unsigned)id);
	json_decref(faults);
}
