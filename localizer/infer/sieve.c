#include "localizer/infer/sieve.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Spells that are closer are one transfer. An unbroken one counts anew after each stretch. */
#define OCCASION_GAP_NS (5 * NS_PER_MS)
#define OCCASION_STRETCH_NS (250 * NS_PER_MS)
#define WINDOW_NS HEARD_PAIR_LIFE_NS
#define OCCASIONS_FIRM 3
#define OCCASIONS_ENOUGH 12
/* How many pairs may reach a grade by chance: in all, and for each firm one. */
#define CHANCE_FIRM 0.01
#define CHANCE_LIKELY 0.003
/* A pair is past once its NICs have gone on without it for this many of its own gaps. */
#define PAST_GAPS 4
#define PAST_GAPS_SAMPLED 12
#define SERVER_CLIENTS_MIN 4

struct host_habits {
	uint32_t senders, receivers; /* distinct hosts, among the firm pairs */
	uint32_t peers_peers;        /* the sum of their own */
	bool sends;                  /* also by likely pairs */
};

static unsigned count_occasions(const struct heard_pair *pair)
{
	unsigned count = 0;

	for (unsigned i = 0; i < pair->n_spells; i++) {
		const struct heard_spell *spell = &pair->spells[i];

		if (spell->end_ns + WINDOW_NS < pair->last_ns)
			continue;
		count += !count || spell->start_ns - spell[-1].end_ns > OCCASION_GAP_NS;
		count += MIN_OF((spell->end_ns - spell->start_ns) / OCCASION_STRETCH_NS,
		                OCCASIONS_ENOUGH);
	}
	return MIN_OF(count, OCCASIONS_ENOUGH);
}

/*
 * The fewest occasions, from `least` on, that chance gives to at most `allowed` pairs. Transfers
 * between random NICs are a Poisson process, whose rate is the pairs heard once over those never.
 */
static unsigned beyond_chance(double once, double never, unsigned least, double allowed)
{
	double rate = once / (once + never + 1), expected = once;
	unsigned occasions = 1;

	while (occasions < OCCASIONS_ENOUGH && (occasions < least || expected > allowed))
		expected *= rate / ++occasions;
	return occasions;
}

static bool may_train(const struct topology *topology, uint32_t nic)
{
	const struct node *host = &topology->nodes[topology->nics[nic].host];

	return !host->probe_server && strcmp(host->role, "storage") != 0;
}

static void grade(const struct heard *heard, const struct topology *topology, struct leads *leads)
{
	double by_occasions[OCCASIONS_ENOUGH + 1] = {0}, n_firm = 0, n_nics = 0;
	const struct heard_pair *pair;

	for (uint32_t place = 0; (pair = heard_next(heard, &place));)
		by_occasions[count_occasions(pair)]++;
	for (uint32_t nic = 0; nic < topology->n_nics; nic++)
		n_nics += may_train(topology, nic);

	double never = MAX_OF(n_nics * n_nics - heard_counts(heard).pairs, 0);
	unsigned firm = beyond_chance(by_occasions[1], never, OCCASIONS_FIRM, CHANCE_FIRM);

	for (unsigned occasions = firm; occasions <= OCCASIONS_ENOUGH; occasions++)
		n_firm += by_occasions[occasions];

	unsigned likely = beyond_chance(by_occasions[1], never, 2, CHANCE_LIKELY * n_firm);

	for (uint32_t place = 0; (pair = heard_next(heard, &place));) {
		unsigned occasions = count_occasions(pair);
		struct lead lead = {pair, LEAD_FAINT};

		if (occasions >= firm)
			lead.grade = LEAD_FIRM;
		else if (occasions >= MAX_OF(likely, pair->sampled ? 2U : OCCASIONS_FIRM))
			lead.grade = LEAD_LIKELY;
		if ((lead.grade != LEAD_FAINT || pair->sampled) &&
		    may_train(topology, pair->from) && may_train(topology, pair->to))
			leads->all[leads->count++] = lead;
	}
}

static uint64_t patience_ns(const struct heard_pair *pair)
{
	uint64_t gap_ns = heard_longest_gap_ns(pair);

	return MAX_OF(gap_ns * (pair->sampled ? PAST_GAPS_SAMPLED : PAST_GAPS), SIEVE_PAST_MIN_NS);
}

/* Until when it surely recurred: its last spell or two may be stray transfers. */
static uint64_t steady_ns(const struct heard_pair *pair)
{
	return pair->n_spells < OCCASIONS_FIRM
	               ? pair->last_ns
	               : pair->spells[pair->n_spells - OCCASIONS_FIRM].end_ns;
}

/* By NIC: since when it has had its newest firm pair, and when it last had any. */
struct nic_life {
	uint64_t newest_ns, last_ns;
};

/* Rare samples are not dropped for their age alone, but only in favour of a newer pair. */
static bool is_past(const struct heard_pair *pair, const struct nic_life *life)
{
	struct heard_pair regular = heard_without_strays(pair);

	return life->last_ns > regular.last_ns + patience_ns(&regular) &&
	       (!pair->sampled || pair->sightings > OCCASIONS_ENOUGH ||
	        life->newest_ns > pair->last_ns);
}

static int drop_past(struct leads *leads, const struct topology *topology)
{
	struct nic_life *lives = calloc(topology->n_nics + 1, sizeof(*lives));
	uint32_t kept = 0;

	if (!lives)
		return -ENOMEM;
	for (uint32_t i = 0; i < leads->count; i++) {
		const struct heard_pair *pair = leads->all[i].pair;
		struct nic_life *ends[] = {&lives[pair->from], &lives[pair->to]};

		for (unsigned end = 0; leads->all[i].grade == LEAD_FIRM && end < 2; end++) {
			ends[end]->newest_ns = MAX_OF(ends[end]->newest_ns, pair->first_ns);
			ends[end]->last_ns = MAX_OF(ends[end]->last_ns, steady_ns(pair));
		}
	}
	for (uint32_t i = 0; i < leads->count; i++) {
		const struct heard_pair *pair = leads->all[i].pair;

		if (!is_past(pair, &lives[pair->from]) && !is_past(pair, &lives[pair->to]))
			leads->all[kept++] = leads->all[i];
	}
	leads->count = kept;
	free(lives);
	return 0;
}

static void count_peers(const struct leads *leads, const struct topology *topology,
                        struct intmap *met, struct host_habits *hosts)
{
	for (uint32_t i = 0; i < leads->count; i++) {
		const struct lead *lead = &leads->all[i];
		uint32_t from = topology->nics[lead->pair->from].host;
		uint32_t to = topology->nics[lead->pair->to].host;

		hosts[from].sends |= lead->grade != LEAD_FAINT;
		if (lead->grade == LEAD_FIRM &&
		    intmap_add(met, (uint64_t)from << 32 | to, i) == 0) {
			hosts[from].receivers++;
			hosts[to].senders++;
		}
	}
	for (uint32_t at = 0; at <= met->mask; at++)
		if (met->entries[at].value != NONE) {
			uint64_t key = met->entries[at].key;

			hosts[(uint32_t)key].peers_peers += hosts[key >> 32].receivers;
		}
}

/* In training every host sends, and has about as many peers as they have. */
static bool is_server(const struct host_habits *host)
{
	if (host->senders >= 2 && !host->sends)
		return true;
	if (host->receivers >= SERVER_CLIENTS_MIN && !host->senders)
		return true;
	return host->senders >= SERVER_CLIENTS_MIN &&
	       (uint64_t)host->senders * host->senders >= 3 * (uint64_t)host->peers_peers;
}

static int drop_servers(struct leads *leads, const struct topology *topology)
{
	struct host_habits *hosts = calloc(topology->n_nodes + 1, sizeof(*hosts));
	struct intmap met = {0};
	uint32_t kept = 0;

	if (!hosts || intmap_init(&met, leads->count)) {
		free(hosts);
		return -ENOMEM;
	}
	count_peers(leads, topology, &met, hosts);
	for (uint32_t i = 0; i < leads->count; i++) {
		const struct heard_pair *pair = leads->all[i].pair;

		if (!is_server(&hosts[topology->nics[pair->from].host]) &&
		    !is_server(&hosts[topology->nics[pair->to].host]))
			leads->all[kept++] = leads->all[i];
	}
	leads->count = kept;
	intmap_fini(&met);
	free(hosts);
	return 0;
}

static int by_nics(const void *left, const void *right)
{
	const struct heard_pair *a = ((const struct lead *)left)->pair;
	const struct heard_pair *b = ((const struct lead *)right)->pair;

	if (a->from != b->from)
		return a->from < b->from ? -1 : 1;
	return (a->to > b->to) - (a->to < b->to);
}

int sieve(const struct heard *heard, const struct topology *topology, struct leads *leads)
{
	*leads = (struct leads){.all = calloc(heard_counts(heard).pairs + 1, sizeof(*leads->all)),
	                        .first = calloc(topology->n_nics + 1, sizeof(*leads->first))};
	if (!leads->all || !leads->first)
		return -ENOMEM;
	grade(heard, topology, leads);
	if (drop_past(leads, topology) || drop_servers(leads, topology))
		return -ENOMEM;
	qsort(leads->all, leads->count, sizeof(*leads->all), by_nics);
	for (uint32_t i = 0; i < leads->count; i++) {
		leads->first[leads->all[i].pair->from + 1]++;
		leads->last_ns = MAX_OF(leads->last_ns, leads->all[i].pair->last_ns);
	}
	for (uint32_t nic = 0; nic < topology->n_nics; nic++)
		leads->first[nic + 1] += leads->first[nic];
	return 0;
}

void leads_fini(struct leads *leads)
{
	free(leads->all);
	free(leads->first);
}

const struct lead *leads_find(const struct leads *leads, uint32_t from, uint32_t to)
{
	const struct heard_pair wanted = {.from = from, .to = to};

	return bsearch(&(struct lead){.pair = &wanted}, &leads->all[leads->first[from]],
	               leads->first[from + 1] - leads->first[from], sizeof(*leads->all), by_nics);
}

bool leads_have_sibling(const struct leads *leads, const struct topology *topology,
                        const struct heard_pair *pair)
{
	const struct node *from = &topology->nodes[topology->nics[pair->from].host];
	uint32_t to = topology->nics[pair->to].host;

	for (uint32_t nic = from->first_nic; nic < from->first_nic + from->n_nics; nic++) {
		uint32_t peer = pair->to + nic - pair->from;
		const struct lead *lead = leads_find(leads, nic, peer);

		if (lead && nic != pair->from && lead->grade != LEAD_FAINT &&
		    topology->nics[peer].host == to)
			return true;
	}
	return false;
}
