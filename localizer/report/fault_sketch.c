#include "localizer/report/fault_sketch.h"

#include <stddef.h>

#include "common/base/text.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/wording.h"

/* All are 32 bits wide. The enums' values are stored, so a new value goes at the end. */
static const struct {
	const char *name;
	size_t offset;
	uint32_t max;
} numbers[] = {
	{"selection", offsetof(struct fault, diagnosis.selection), SELECTS_PATTERN},
	{"detail", offsetof(struct fault, diagnosis.detail), UINT32_MAX},
	{"outages", offsetof(struct fault, outages), UINT32_MAX},
	{"blindness", offsetof(struct fault, blindness), BLIND_SOME_STREAMS},
	{"lost", offsetof(struct fault, proof.lost), UINT32_MAX},
	{"passed", offsetof(struct fault, proof.passed), UINT32_MAX},
	{"lost_in_burst", offsetof(struct fault, proof.lost_in_burst), UINT32_MAX},
	{"retries_lost", offsetof(struct fault, proof.retries_lost), UINT32_MAX},
	{"retries_answered", offsetof(struct fault, proof.retries_answered), UINT32_MAX},
	{"siblings_passed", offsetof(struct fault, proof.siblings_passed), UINT32_MAX},
	{"avoided", offsetof(struct fault, proof.avoided), UINT32_MAX},
};

json_t *fault_sketch(const struct fault *fault)
{
	json_t *sketch = json_object();
	uint32_t value;

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		memcpy(&value, (const char *)fault + numbers[i].offset, sizeof(value));
		if (value)
			sketch = report_set(sketch, numbers[i].name, json_integer(value));
	}
	return sketch;
}

static uint32_t number_in(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

/* A port that has kept its name may have been given another peer. */
static void drop_recabled(const struct reporter *reporter, const json_t *listed,
                          struct suspects *suspects)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < suspects->count; i++) {
		struct component suspect = suspects->list[i];
		json_t *now = report_component(reporter, suspect), *then;
		const json_t *from = json_object_get(now, "from"), *to = json_object_get(now, "to");
		bool same = suspect.type > COMPONENT_CABLE;
		size_t at;

		json_array_foreach(listed, at, then)
			same |= (json_equal(from, json_object_get(then, "from")) &&
			         json_equal(to, json_object_get(then, "to"))) ||
			        (json_equal(from, json_object_get(then, "to")) &&
			         json_equal(to, json_object_get(then, "from")));
		json_decref(now);
		if (same)
			suspects->list[kept++] = suspect;
	}
	suspects->count = kept;
}

/* The files of an earlier release have no sketch, and the published figures come close. */
static void guess_sketch(const json_t *published, struct fault *fault)
{
	double share = fault->loss > 0 ? fault->loss : 1;

	fault->proof.lost = 100;
	fault->proof.passed = (uint32_t)MIN_OF(100 / share - 100, 1e9);
	fault->outages = number_in(published, "flaps");
	fault->diagnosis.detail = number_in(published, "failing_bytes");
	if (fault->diagnosis.kind == KIND_BLACKHOLE && fault->loss < 1)
		fault->diagnosis.selection = SELECTS_FLOWS;
	if (!fault_accuses(fault))
		fault->blindness =
			fault->suspects.count && fault->suspects.list[0].type == COMPONENT_NIC
				? BLIND_OWN_LINK
				: BLIND_SOME_STREAMS;
}

static void read_container(const json_t *container, struct fault *fault)
{
	const char *address = json_string_value(json_object_get(container, "address"));
	const char *job = json_string_value(json_object_get(container, "job"));

	if (!address || !job || address_parse(address, &fault->container.address) ||
	    fault->suspects.list[0].type != COMPONENT_NIC) {
		fault->suspects.count = 0;
		return;
	}
	fault->container.nic = fault->suspects.list[0].id;
	snprintf(fault->container.job, sizeof(fault->container.job), "%s", job);
}

static uint32_t server_in(const struct topology *topology, const json_t *published)
{
	const char *name = json_string_value(json_object_get(published, "server"));
	uint32_t host = name ? topology_find_node(topology, name) : NONE;

	return host == NONE ? 0 : host;
}

bool fault_revive(const struct reporter *reporter, const json_t *published, const json_t *sketch,
                  struct fault *fault)
{
	const json_t *extent = json_object_get(published, "extent");

	report_read_fault(reporter, published, fault);
	fault->id = number_in(published, "id");
	fault->revision = number_in(published, "revision");
	fault->open = fault->recalled = true;
	/* It may be older than the machine's start, and so than the monotonic clock. */
	fault->first_seen_ns = fault->located_ns = MAX_OF(fault->first_seen_ns, 1);
	fault->confidence = json_number_value(json_object_get(published, "confidence"));
	fault->loss = CLAMP(json_number_value(json_object_get(published, "loss")), 0, 1);
	fault->plane = number_in(published, "plane");
	fault->server = server_in(reporter->topology, published);
	fault->passing_bytes = number_in(published, "passing_bytes");
	fault->extent = (struct extent){number_in(extent, "switches"), number_in(extent, "hosts"),
	                                number_in(extent, "cut_off")};
	for (size_t i = 0; sketch && i < ARRAY_SIZE(numbers); i++) {
		uint32_t value = MIN_OF(number_in(sketch, numbers[i].name), numbers[i].max);

		memcpy((char *)fault + numbers[i].offset, &value, sizeof(value));
	}
	if (!sketch)
		guess_sketch(published, fault);
	if (fault_accuses(fault))
		drop_recabled(reporter, json_object_get(published, "suspects"), &fault->suspects);
	if (fault->diagnosis.kind == KIND_OVERLAY)
		read_container(json_object_get(published, "container"), fault);
	return fault->suspects.count || !fault_accuses(fault);
}

bool fault_stands(const struct fault *before, const struct fault *after)
{
	return after->recalled && before->diagnosis.kind == after->diagnosis.kind &&
	       before->diagnosis.detail == after->diagnosis.detail &&
	       before->passing_bytes == after->passing_bytes &&
	       (after->diagnosis.kind != KIND_FLAP || before->outages == after->outages) &&
	       suspects_equal(&before->suspects, &after->suspects);
}

json_t *report_recalled(const struct reporter *reporter, json_t *published,
                        const struct fault *fault, const uint16_t *accused)
{
	json_t *json = report_set(json_copy(published), "revision", json_integer(fault->revision));

	/* What a drain would leave depends on the other faults. */
	if (!fault->open || (fault_accuses(fault) && !fault_is_of_traffic(fault)))
		json = report_set(json, "next_step", report_next_step(reporter, fault, accused));
	return report_ending(json, reporter, fault);
}
