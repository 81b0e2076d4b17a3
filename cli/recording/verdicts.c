#include "cli/recording/verdicts.h"

#include <stdio.h>

void verdicts_put(json_t *verdicts, json_t *fault)
{
	char id[24];

	snprintf(id, sizeof(id), "%lld", json_integer_value(json_object_get(fault, "id")));
	if (json_is_object(fault) &&
	    (json_object_size(verdicts) < VERDICTS_MAX || json_object_get(verdicts, id)))
		json_object_set(verdicts, id, fault);
	json_decref(fault);
}

json_t *verdicts_list(json_t *verdicts)
{
	json_t *list = json_array(), *fault;
	const char *id;

	json_object_foreach(verdicts, id, fault)
		list = report_append(list, json_incref(fault));
	return list;
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
	return json_equal(json_object_get(a, key), json_object_get(b, key));
}

/* In any order. */
static bool same_places(const json_t *a, const json_t *b, const char *key)
{
	const json_t *first = json_object_get(a, key), *second = json_object_get(b, key), *one,
		     *other;
	size_t i, j, found = 0;

	if (json_array_size(first) != json_array_size(second) ||
	    json_array_size(first) > SUSPECTS_MAX)
		return false;
	json_array_foreach(first, i, one)
		json_array_foreach(second, j, other)
			found += json_equal(one, other);
	return found == json_array_size(first);
}

size_t verdicts_count_alike(const json_t *list, const json_t *fault)
{
	const json_t *other;
	size_t i, count = 0;

	json_array_foreach(list, i, other)
		count += same_member(fault, other, "kind") && same_member(fault, other, "state") &&
		         same_places(fault, other, "suspects") &&
		         same_places(fault, other, "unseen");
	return count;
}

bool verdicts_agree(const json_t *first, const json_t *second)
{
	const json_t *fault;
	size_t i;

	json_array_foreach(first, i, fault)
		if (verdicts_count_alike(first, fault) != verdicts_count_alike(second, fault))
			return false;
	return json_array_size(first) == json_array_size(second);
}
