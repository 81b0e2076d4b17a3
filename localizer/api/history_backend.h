/* What the API asks of the history. localizer/store/store.h says what each call does. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "localizer/report/history.h"

struct store;

struct history_backend {
	struct store *store;
	int (*search)(struct store *store, const struct fault_query *query, FILE *out,
	              struct fault_page *page, struct error *error);
	bool (*matches)(struct store *store, const struct fault_query *query, json_t *fault);
	int (*find)(struct store *store, uint32_t id, json_t **fault, struct error *error);
	uint64_t (*last_event)(struct store *store);
	int (*events)(struct store *store, uint64_t after, size_t limit, json_t **answer,
	              struct error *error);
	int (*acknowledge)(struct store *store, uint32_t id, const char *by, const char *note,
	                   json_t **fault, struct error *error);
	int (*silence)(struct store *store, const struct silence_request *request, json_t **silence,
	               struct error *error);
	int (*end_silence)(struct store *store, uint32_t id, struct error *error);
	json_t *(*silences)(struct store *store);
	int (*link)(struct store *store, const struct link_query *query, json_t **spells,
	            struct error *error);
	void (*health)(struct store *store, struct history_health *health);
};
