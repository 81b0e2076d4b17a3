#include "localizer/jobs/heard.h"

#include <math.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/queue.h>

#include "common/flows/places.h"
#include "common/telemetry/cache.h"
#include "common/wire/rdma.h"
#include "common/wire/shadow.h"
#include "localizer/jobs/skeleton.h"

/* What a pair's records told this long before its last one is taken for the past. */
#define STEADY_SPELLS 4
#define STEADY_NS NS_PER_S
#define LATELY_NS (60 * NS_PER_S)
#define SPARED_MAX 256
#define STRAYS_MAX 3
#define RECOVERED_NS (2 * NS_PER_S)

struct entry {
	uint32_t nics[2];
	uint32_t place;
	LIST_ENTRY(entry) siblings; /* from the same NIC */
	struct heard_pair pair;
};

LIST_HEAD(sender, entry);

struct heard {
	const struct topology *topology;
	struct cache *entries;
	struct entry **places; /* NULL where vacant */
	uint32_t *vacant;
	struct sender *senders; /* by NIC */
	uint32_t max_pairs, n_places, n_vacant, next_to_expire;
	struct heard_counts counts;
};

struct heard *heard_new(const struct topology *topology, uint32_t max_pairs)
{
	struct heard *heard = malloc(sizeof(*heard));

	if (!heard)
		return NULL;
	max_pairs = MAX_OF(max_pairs, 1);
	*heard = (struct heard){
		.topology = topology,
		.max_pairs = max_pairs,
		.entries = cache_new(max_pairs, 2 * sizeof(uint32_t), sizeof(struct entry)),
		.places = (struct entry **)calloc(max_pairs, sizeof(struct entry *)),
		.vacant = calloc(max_pairs, sizeof(*heard->vacant)),
		.senders = calloc(topology->n_nics + 1, sizeof(*heard->senders))};
	if (heard->entries && heard->senders && heard->places && heard->vacant)
		return heard;
	heard_free(heard);
	return NULL;
}

static void forget(struct heard *heard, struct entry *entry)
{
	free(entry->pair.crossings);
	free(entry->pair.spells);
	LIST_REMOVE(entry, siblings);
	heard->places[entry->place] = NULL;
	heard->vacant[heard->n_vacant++] = entry->place;
	heard->counts.pairs--;
	cache_remove(heard->entries, entry);
}

void heard_free(struct heard *heard)
{
	if (!heard)
		return;
	for (uint32_t place = 0; place < heard->n_places; place++)
		if (heard->places[place])
			forget(heard, heard->places[place]);
	free((void *)heard->places);
	free(heard->vacant);
	free(heard->senders);
	cache_free(heard->entries);
	free(heard);
}

static struct heard_pair *find_pair(const struct heard *heard, uint32_t from, uint32_t to)
{
	struct entry *entry = cache_find(heard->entries, (const uint32_t[]){from, to});

	return entry ? &entry->pair : NULL;
}

/* Pairs that recur are passed over for a while, so that stray transfers do not push out a job. */
static void evict(struct heard *heard)
{
	struct entry *oldest = cache_oldest(heard->entries);

	for (unsigned spared = 0; spared < SPARED_MAX && oldest->pair.bursts > 1; spared++) {
		cache_put(heard->entries, oldest->nics, &heard->counts.evicted);
		oldest = cache_oldest(heard->entries);
	}
	forget(heard, oldest);
	heard->counts.evicted++;
}

static struct heard_pair *renew_pair(struct heard *heard, struct flow_nics nics)
{
	const uint32_t key[] = {nics.source, nics.destination};
	bool is_new = !cache_find(heard->entries, key);

	if (is_new && heard->counts.pairs == heard->max_pairs)
		evict(heard);

	struct entry *entry = cache_put(heard->entries, key, &heard->counts.evicted);

	if (is_new) {
		entry->place =
			heard->n_vacant ? heard->vacant[--heard->n_vacant] : heard->n_places++;
		entry->pair =
			(struct heard_pair){.from = key[0], .to = key[1], .first_ns = UINT64_MAX};
		heard->places[entry->place] = entry;
		LIST_INSERT_HEAD(&heard->senders[nics.source], entry, siblings);
		heard->counts.pairs++;
	}
	return &entry->pair;
}

/* An array that has room for one more, or NULL. Most pairs need few, so it doubles as they come. */
static void *make_room(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : reallocarray(array, count ? 2 * count : 1, size);
}

static void note_crossing(struct heard_pair *pair, uint32_t segment,
                          const struct flow_record *record)
{
	uint32_t messages = MIN_OF(record->counts[COUNT_MESSAGES], HEARD_RECURRING);
	unsigned at = 0;

	for (unsigned i = 0; i < pair->n_crossings; i++) {
		struct heard_crossing *known = &pair->crossings[i];

		if (known->segment == segment) {
			known->first_ns = MIN_OF(known->first_ns, record->first_ns);
			known->last_ns = MAX_OF(known->last_ns, record->last_ns);
			known->messages = MIN_OF(known->messages + messages, HEARD_RECURRING);
			return;
		}
		if (known->last_ns < pair->crossings[at].last_ns)
			at = i;
	}
	if (pair->n_crossings < HEARD_CROSSINGS_MAX) {
		void *room =
			make_room(pair->crossings, pair->n_crossings, sizeof(*pair->crossings));

		if (!room) {
			pair->partial_ns = pair->last_ns;
			return;
		}
		pair->crossings = room;
		at = pair->n_crossings++;
	} else {
		pair->partial_ns = pair->last_ns;
	}
	pair->crossings[at] =
		(struct heard_crossing){record->first_ns, record->last_ns, segment, messages};
}

/* The one switch that saw the flow with this TTL, or NONE if none or several did. */
static uint32_t only_switch_at(const struct topology *topology, const struct flow_record *record,
                               unsigned ttl, bool egress)
{
	uint32_t only = NONE;

	for (uint32_t i = 0; i < record->n_hops; i++) {
		if (record->hops[i].ttl != ttl || record->hops[i].egress != egress)
			continue;

		uint32_t node = flow_find_switch(topology, &record->hops[i].exporter);

		if (node == NONE || (only != NONE && only != node))
			return NONE;
		only = node;
	}
	return only;
}

/* A switch that names no port was reached from the one that saw a TTL higher by one. */
static uint32_t segment_of(const struct topology *topology, const struct flow_record *record,
                           const struct flow_hop *hop)
{
	struct hop_place place = flow_find_hop(topology, hop);

	if (place.link != NONE)
		return topology->links[place.link].nic == NONE ? place.link : NONE;
	if (place.node == NONE || !flow_feed_is_whole(hop->feed))
		return NONE;

	uint32_t before = only_switch_at(topology, record, hop->ttl + 1U, hop->egress);

	return before == NONE ? NONE : topology_segment_between(topology, before, place.node);
}

/* Whether every hop from the first leaf to the last is known. */
static bool is_whole_path(const struct heard_pair *pair, const struct topology *topology,
                          const struct flow_record *record, uint64_t ttls_with_segment)
{
	uint32_t first = topology_nic_switch(topology, pair->from);
	uint32_t last = topology_nic_switch(topology, pair->to);

	if (first == last)
		return true;
	if (record->estimated || record->path_cut || !record->n_hops)
		return false;

	const struct flow_hop *head = record->hops, *tail = &record->hops[record->n_hops - 1];

	return flow_find_switch(topology, &head->exporter) == first &&
	       flow_find_switch(topology, &tail->exporter) == last &&
	       __builtin_popcountll(ttls_with_segment) >= head->ttl - tail->ttl;
}

static void note_path(struct heard_pair *pair, const struct topology *topology,
                      const struct flow_record *record)
{
	uint64_t ttls = 0;

	for (uint32_t i = 0; i < record->n_hops; i++) {
		uint32_t segment = segment_of(topology, record, &record->hops[i]);

		if (segment == NONE)
			continue;
		note_crossing(pair, segment, record);
		ttls |= UINT64_C(1) << record->hops[i].ttl % 64;
	}
	if (!is_whole_path(pair, topology, record, ttls))
		pair->partial_ns = MAX_OF(pair->partial_ns, record->last_ns);
}

/* A missing copy proves nothing by itself, but together with retransmissions it does. */
static void note_stop(struct heard_pair *pair, const struct topology *topology,
                      const struct flow_record *record)
{
	if (!pair || record->estimated || record->path_cut || !record->n_hops ||
	    !record->counts[COUNT_RETRANSMISSIONS] || record->counts[COUNT_MESSAGES] > 1)
		return;

	uint32_t last = flow_find_switch(topology, &record->hops[record->n_hops - 1].exporter);
	uint32_t leaf = topology_nic_switch(topology, pair->to);

	bool is_short = last != NONE && leaf != NONE && last != leaf &&
	                topology->nodes[leaf].mirror.format != MIRROR_NONE;

	if (!is_short && record->last_ns <= pair->last_ns)
		return;
	pair->stopped_at = is_short ? last : NONE;
	pair->stopped_ns = record->last_ns;
}

static void remove_spell(struct heard_pair *pair, unsigned at)
{
	memmove(&pair->spells[at], &pair->spells[at + 1],
	        (--pair->n_spells - at) * sizeof(*pair->spells));
}

/* Closes the gap that is the smallest for its age, so the recent past stays the sharpest. */
static void close_a_gap(struct heard_pair *pair)
{
	struct heard_spell *spells = pair->spells;
	double least = INFINITY;
	unsigned at = 1;

	for (unsigned i = 1; i < pair->n_spells; i++) {
		double worth = (double)(spells[i].start_ns - spells[i - 1].end_ns) /
		               (double)(pair->last_ns - spells[i - 1].end_ns + 1);

		if (worth < least) {
			least = worth;
			at = i;
		}
	}
	spells[at - 1].end_ns = spells[at].end_ns;
	remove_spell(pair, at);
}

static void note_spell(struct heard_pair *pair, struct heard_spell spell)
{
	unsigned at = pair->n_spells, before = at;

	/* A pair's several flows report in turn, so a spell may overlap or precede others. */
	while (at && pair->spells[at - 1].end_ns >= spell.start_ns) {
		const struct heard_spell *known = &pair->spells[--at];

		if (known->start_ns > spell.end_ns)
			continue;
		spell.start_ns = MIN_OF(spell.start_ns, known->start_ns);
		spell.end_ns = MAX_OF(spell.end_ns, known->end_ns);
		remove_spell(pair, at);
	}

	struct heard_spell *room = make_room(pair->spells, pair->n_spells, sizeof(*room));

	if (!room)
		return;
	memmove(&room[at + 1], &room[at], (pair->n_spells++ - at) * sizeof(*room));
	room[at] = spell;
	pair->spells = room;
	pair->bursts += pair->n_spells > before;
	pair->first_ns = MIN_OF(pair->first_ns, spell.start_ns);
	pair->last_ns = MAX_OF(pair->last_ns, spell.end_ns);
	if (pair->n_spells == HEARD_SPELLS_MAX)
		close_a_gap(pair);
}

static void note_spells(struct heard_pair *pair, const struct flow_record *record)
{
	unsigned n_bursts = MIN_OF(record->n_bursts, FLOW_BURSTS_MAX);

	for (const struct flow_burst *burst = record->bursts; burst < record->bursts + n_bursts;
	     burst++)
		note_spell(pair, (struct heard_spell){burst->start_ns,
		                                      MAX_OF(burst->start_ns, burst->end_ns)});
	if (!n_bursts)
		note_spell(pair, (struct heard_spell){record->first_ns, record->last_ns});
}

/* Exported flows have no headers to tell payload from ACKs, which are far smaller than this. */
#define DATA_PACKET_BYTES_MIN 256

static uint64_t payload_bytes(const struct flow_record *record)
{
	const struct flow_id *key = &record->key;
	const uint64_t *counts = record->counts;

	if (key->transport != FLOW_PLAIN && record->known & 1U << COUNT_GOODPUT_BYTES)
		return MAX_OF(counts[COUNT_GOODPUT_BYTES], counts[COUNT_MESSAGE_BYTES]);

	uint16_t port = key->has_ports && key->protocol == IPPROTO_UDP ? key->selector : 0;
	bool is_rdma = key->transport != FLOW_PLAIN || port == ROCE_PORT || port == UET_PORT;

	return is_rdma && counts[COUNT_BYTES] / DATA_PACKET_BYTES_MIN >= counts[COUNT_PACKETS]
	               ? counts[COUNT_BYTES]
	               : 0;
}

void heard_add(struct heard *heard, const struct flow_record *record)
{
	const struct topology *topology = heard->topology;
	struct flow_nics nics = flow_find_nics(topology, record);
	uint64_t bytes = payload_bytes(record);

	if (record->last_ns < record->first_ns || nics.source == NONE || nics.destination == NONE ||
	    topology->nics[nics.source].host == topology->nics[nics.destination].host)
		return;
	if (!bytes) {
		note_stop(find_pair(heard, nics.source, nics.destination), topology, record);
		return;
	}

	struct heard_pair *pair = renew_pair(heard, nics);
	uint64_t sightings = record->estimated ? record->samples : record->counts[COUNT_MESSAGES];

	pair->bytes += bytes;
	pair->sightings += MIN_OF(sightings, UINT32_MAX - pair->sightings);
	pair->sampled = record->estimated;
	note_spells(pair, record);
	note_path(pair, topology, record);
	note_stop(pair, topology, record);
}

static void expire_crossings(struct heard_pair *pair, uint64_t now_ns)
{
	for (unsigned i = pair->n_crossings; i--;)
		if (elapsed_ns(now_ns, pair->crossings[i].last_ns) > HEARD_CROSSING_LIFE_NS) {
			pair->crossings[i] = pair->crossings[--pair->n_crossings];
			if (!pair->n_crossings)
				pair->partial_ns = pair->last_ns;
		}
}

void heard_expire(struct heard *heard, uint64_t now_ns, uint32_t budget)
{
	for (uint32_t left = MIN_OF(budget, heard->n_places); left; left--) {
		struct entry *entry = heard->places[heard->next_to_expire];

		heard->next_to_expire = (heard->next_to_expire + 1) % heard->n_places;
		if (entry && elapsed_ns(now_ns, entry->pair.last_ns) > HEARD_PAIR_LIFE_NS)
			forget(heard, entry);
		else if (entry)
			expire_crossings(&entry->pair, now_ns);
	}
}

const struct heard_pair *heard_find(const struct heard *heard, uint32_t from, uint32_t to)
{
	return find_pair(heard, from, to);
}

const struct heard_pair *heard_next(const struct heard *heard, uint32_t *place)
{
	while (*place < heard->n_places) {
		const struct entry *entry = heard->places[(*place)++];

		if (entry)
			return &entry->pair;
	}
	return NULL;
}

const struct heard_pair *heard_next_in(const struct heard *heard, const struct job *job,
                                       uint32_t *place)
{
	const struct entry *entry = *place ? heard->places[*place - 1] : NULL;
	uint32_t next_nic = entry ? skeleton_find_nic(job, entry->pair.from) + 1 : 0;

	do {
		entry = entry ? LIST_NEXT(entry, siblings) : NULL;
		while (!entry && next_nic < job->n_nics)
			entry = LIST_FIRST(&heard->senders[job->nics[next_nic++]]);
	} while (entry && !job_has_nic(job, entry->pair.to));
	if (!entry)
		return NULL;
	*place = entry->place + 1;
	return &entry->pair;
}

struct heard_counts heard_counts(const struct heard *heard)
{
	return heard->counts;
}

uint64_t heard_longest_gap_ns(const struct heard_pair *pair)
{
	uint64_t longest_ns = 0;

	for (const struct heard_spell *spell = pair->spells;
	     spell + 1 < pair->spells + pair->n_spells; spell++)
		longest_ns = MAX_OF(longest_ns, spell[1].start_ns - spell->end_ns);
	return longest_ns;
}

struct heard_pair heard_without_strays(const struct heard_pair *pair)
{
	struct heard_pair kept = *pair;

	for (unsigned strays = 1;
	     !pair->sampled && strays <= STRAYS_MAX && strays + 3 <= pair->n_spells; strays++) {
		struct heard_pair before = *pair;

		before.n_spells -= strays;
		before.last_ns = pair->spells[before.n_spells - 1].end_ns;
		if (pair->spells[before.n_spells].start_ns - before.last_ns >
		    2 * heard_longest_gap_ns(&before))
			kept = before;
	}
	return kept;
}

bool heard_crossed(const struct heard_pair *pair, const struct topology *topology, uint32_t link,
                   uint64_t from_ns, uint64_t to_ns)
{
	for (unsigned i = 0; i < pair->n_crossings; i++) {
		const struct heard_crossing *crossing = &pair->crossings[i];

		if ((crossing->segment == link ||
		     crossing->segment == topology->links[link].bundle) &&
		    crossing->first_ns <= to_ns && crossing->last_ns >= from_ns)
			return true;
	}
	return false;
}

static bool has_usual_path(const struct heard_pair *pair)
{
	for (unsigned i = 0; !pair->sampled && i < pair->n_crossings; i++)
		if (pair->crossings[i].messages == HEARD_RECURRING)
			return true;
	return false;
}

/* One message off the usual paths is another program's, or the first on a new path of the job's. */
static void testify(const struct heard_pair *pair, witness_visitor *visit, void *context)
{
	uint32_t segments[HEARD_CROSSINGS_MAX];
	bool stopped = pair->stopped_ns && pair->stopped_ns + RECOVERED_NS > pair->last_ns;
	bool has_usual = has_usual_path(pair);
	struct witness_pair told = {.from = pair->from,
	                            .to = pair->to,
	                            .heard_ns = pair->last_ns,
	                            .segments = segments,
	                            .steady = pair->n_spells >= STEADY_SPELLS &&
	                                      pair->last_ns - pair->first_ns >= STEADY_NS,
	                            .stops_at = stopped ? pair->stopped_at : NONE,
	                            .complete = !pair->partial_ns ||
	                                        pair->partial_ns + LATELY_NS < pair->last_ns};

	for (const struct heard_crossing *crossing = pair->crossings;
	     crossing < pair->crossings + pair->n_crossings; crossing++) {
		if (crossing->last_ns + LATELY_NS < pair->last_ns)
			continue;
		if (crossing->messages == 1 && has_usual)
			told.complete = false;
		else
			segments[told.n_segments++] = crossing->segment;
	}
	visit(&told, context);
}

void heard_testify(const struct heard *heard, const struct job *job, witness_visitor *visit,
                   void *context)
{
	const struct heard_pair *pair;

	for (uint32_t place = 0; (pair = heard_next_in(heard, job, &place));)
		testify(pair, visit, context);
}
