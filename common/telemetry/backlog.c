#include "common/telemetry/backlog.h"

#include <stdlib.h>

#include "common/base/units.h"

struct held {
	struct data_set set;
	uint64_t start; /* of its records, in bytes since the ring's first lap */
	bool taken;
};

/* Two rings, of sets and of their bytes. A set that was taken keeps its room until it is oldest. */
struct backlog {
	struct held *sets;
	uint8_t *bytes;
	uint32_t max_sets, max_bytes, first, count;
	uint64_t end, wait_ns;
	uint64_t *losses;
};

struct backlog *backlog_new(uint32_t max_sets, uint32_t max_bytes, uint64_t wait_ns,
                            struct telemetry_losses *losses)
{
	struct backlog *backlog = malloc(sizeof(*backlog));

	if (!backlog)
		return NULL;
	*backlog = (struct backlog){.max_sets = MAX_OF(max_sets, 1),
	                            .max_bytes = MAX_OF(max_bytes, 1),
	                            .wait_ns = wait_ns,
	                            .losses = losses->counts};
	backlog->sets = calloc(backlog->max_sets, sizeof(*backlog->sets));
	backlog->bytes = malloc(backlog->max_bytes);
	if (backlog->sets && backlog->bytes)
		return backlog;
	backlog_free(backlog);
	return NULL;
}

void backlog_free(struct backlog *backlog)
{
	if (!backlog)
		return;
	free(backlog->sets);
	free(backlog->bytes);
	free(backlog);
}

static struct held *held_at(const struct backlog *backlog, uint32_t position)
{
	return &backlog->sets[(backlog->first + position) % backlog->max_sets];
}

static void drop_oldest(struct backlog *backlog, enum telemetry_loss loss)
{
	backlog->losses[loss] += !held_at(backlog, 0)->taken;
	backlog->first = (backlog->first + 1) % backlog->max_sets;
	backlog->count--;
}

void backlog_add(struct backlog *backlog, const struct data_set *set)
{
	size_t length = set->records.left;
	size_t to_wrap = backlog->max_bytes - backlog->end % backlog->max_bytes;
	uint64_t start = backlog->end + (length > to_wrap ? to_wrap : 0);

	if (length > backlog->max_bytes) {
		backlog->losses[LOSS_BACKLOG_EVICTED]++;
		return;
	}
	backlog->end = start + length;
	while (backlog->count == backlog->max_sets ||
	       (backlog->count && backlog->end - held_at(backlog, 0)->start > backlog->max_bytes))
		drop_oldest(backlog, LOSS_BACKLOG_EVICTED);

	struct held *held = held_at(backlog, backlog->count++);

	*held = (struct held){.set = *set, .start = start};
	held->set.records.at =
		memcpy(backlog->bytes + start % backlog->max_bytes, set->records.at, length);
}

const struct data_set *backlog_take(struct backlog *backlog, const struct telemetry_origin *origin,
                                    uint16_t id, uint32_t *position)
{
	while (*position < backlog->count) {
		struct held *held = held_at(backlog, (*position)++);
		const struct telemetry_origin *its = &held->set.origin;

		if (!held->taken && held->set.id == id && its->domain == origin->domain &&
		    its->format == origin->format &&
		    memcmp(&its->exporter, &origin->exporter, sizeof(its->exporter)) == 0) {
			held->taken = true;
			return &held->set;
		}
	}
	return NULL;
}

void backlog_expire(struct backlog *backlog, uint64_t now_ns)
{
	while (backlog->count &&
	       (held_at(backlog, 0)->taken ||
	        elapsed_ns(now_ns, held_at(backlog, 0)->set.origin.arrival.now_ns) >
	                backlog->wait_ns))
		drop_oldest(backlog, LOSS_TEMPLATE_MISSING);
}

uint32_t backlog_waiting(const struct backlog *backlog)
{
	uint32_t waiting = 0;

	for (uint32_t position = 0; position < backlog->count; position++)
		waiting += !held_at(backlog, position)->taken;
	return waiting;
}
