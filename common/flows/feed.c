#include "common/flows/feed.h"

#include <errno.h>

#define WORD_BYTES sizeof(uint64_t)

_Static_assert(offsetof(struct flow_record, hops) % WORD_BYTES == 0 &&
                       sizeof(struct flow_hop) % WORD_BYTES == 0 &&
                       sizeof(struct flow_burst) % WORD_BYTES == 0 &&
                       offsetof(struct flow_record, bursts[FLOW_BURSTS_MAX]) ==
                               sizeof(struct flow_record),
               "a record must be whole words, and end with its hops and bursts");

#define X(symbol, name, help) {name, help},
static const struct {
	const char *name, *help;
} counts[] = {INGEST_COUNTS(X)};
#undef X

const char *ingest_count_name(enum ingest_count count)
{
	return counts[count].name;
}

const char *ingest_count_help(enum ingest_count count)
{
	return counts[count].help;
}

static void *make_room(struct batch_writer *writer, enum record_type type, size_t n_bytes)
{
	unsigned n_words = n_bytes / WORD_BYTES;

	if (writer->batch.header.count + n_words > writer->capacity)
		batch_begin(writer, type);
	return batch_append_some(writer, type, &n_words);
}

void feed_put_flow(struct batch_writer *writer, const struct flow_record *record)
{
	size_t front = flow_record_bytes(record->n_hops);
	size_t back = record->n_bursts * sizeof(*record->bursts);
	uint8_t *at = make_room(writer, RECORD_FLOW_WORD, front + back);

	memcpy(at, record, front);
	memcpy(at + front, record->bursts, back);
}

void feed_put_report(struct batch_writer *writer, const struct ingest_report *report)
{
	memcpy(make_room(writer, RECORD_INGEST_WORD, sizeof(*report)), report, sizeof(*report));
	batch_flush(writer);
}

static bool is_ip_version(uint8_t version)
{
	return version == 4 || version == 6;
}

/* All that indexes a table of names, or chooses how an address is read. */
static bool is_valid(const struct flow_record *record)
{
	for (uint32_t i = 0; i < record->n_hops; i++)
		if (record->hops[i].feed >= FEED_COUNT)
			return false;
	for (uint32_t i = 0; i < record->n_bursts; i++)
		if (record->bursts[i].start_ns > record->bursts[i].end_ns)
			return false;
	return is_ip_version(record->key.version) && record->key.transport <= FLOW_UET &&
	       record->feed < FEED_COUNT && record->underlay.kind <= TUNNEL_IPIP &&
	       record->first_ns <= record->last_ns;
}

int feed_take_flow(const struct batch *batch, uint32_t *word, struct flow_record *record)
{
	const uint8_t *at = (const uint8_t *)(batch->records + *word);
	size_t left = (batch->header.count - *word) * WORD_BYTES, head = flow_record_bytes(0);

	if (batch->header.type != RECORD_FLOW_WORD || left == 0)
		return 0;
	if (left < head)
		return -EINVAL;
	memcpy(record, at, head);

	size_t front = flow_record_bytes(record->n_hops);
	size_t back = record->n_bursts * sizeof(*record->bursts);

	if (record->n_hops > FLOW_HOPS_MAX || record->n_bursts > FLOW_BURSTS_MAX ||
	    left < front + back)
		return -EINVAL;
	memcpy(record->hops, at + head, record->n_hops * sizeof(*record->hops));
	memcpy(record->bursts, at + front, back);
	*word += (front + back) / WORD_BYTES;
	return is_valid(record) ? 1 : -EINVAL;
}

bool feed_take_report(const struct batch *batch, struct ingest_report *report)
{
	if (batch->header.type != RECORD_INGEST_WORD ||
	    batch->header.count * WORD_BYTES != sizeof(*report))
		return false;
	memcpy(report, batch->records, sizeof(*report));
	return true;
}
