/* Faults, acknowledgements and silences in the store of explain_rig.h. */
#pragma once

#include "localizer/store/store_parts.h"
#include "tests/unit/explain_rig.h"

static struct error error;

static inline void put(uint32_t id, const char *port, bool open)
{
	struct fault fault = fault_now(id, port);

	fault.open = open;
	fault.closed_ns = open ? 0 : clock_now_ns();
	store_put_fault(store, &fault);
}

static inline json_t *find(uint32_t id)
{
	static json_t *fault;

	json_decref(fault);
	ck_assert_int_eq(store_find_fault(store, id, &fault, &error), 0);
	return fault;
}

static inline json_t *search(struct fault_query query, struct fault_page *page)
{
	char *text;
	size_t bytes;
	FILE *out = open_memstream(&text, &bytes);

	ck_assert_msg(store_search(store, &query, out, page, &error) == 0, "%s", error.text);
	fclose(out);

	json_t *list = json_loadb(text, bytes, 0, NULL);

	free(text);
	ck_assert(json_is_array(list));
	return list;
}

/* Takes the list, and compares one member of each of its objects. */
static inline void assert_each(json_t *list, const char *key, const char *expected)
{
	json_t *found = json_pack("{s[]}", key), *member;
	size_t i;

	json_array_foreach(list, i, member)
		json_array_append(json_object_get(found, key), json_object_get(member, key));
	assert_json_at(found, key, expected);
	json_decref(found);
	json_decref(list);
}

#define assert_found(expected, ...)                                                    \
	assert_each(search((struct fault_query){FAULTS_ALL, .limit = 99, __VA_ARGS__}, \
	                   &(struct fault_page){0}),                                   \
	            "id", expected)

static inline int acknowledge(uint32_t id, const char *by)
{
	json_t *fault = NULL;
	int status = store_acknowledge(store, id, by, "on it", &fault, &error);

	json_decref(fault);
	return status;
}

static inline int silence(const char *device, const char *port, uint64_t duration_ns)
{
	json_t *description = NULL;
	int status = store_silence(
		store, &(struct silence_request){device, port, "work", "ops", duration_ns},
		&description, &error);

	json_decref(description);
	return status;
}

static inline bool is_silenced(uint32_t id)
{
	return json_is_object(json_object_get(find(id), "silenced"));
}

static inline void close_store(void)
{
	store_close(store);
	store = NULL;
}

static inline struct history_health health_now(void)
{
	struct history_health health;

	store_tick(store);
	store_health(store, &health);
	return health;
}
