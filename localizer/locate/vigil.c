#include "localizer/locate/vigil.h"

#include <math.h>

#define TICK_NS (40 * NS_PER_MS)
#define SWEEP_TICKS 2
#define SWEEP_LINKS_MAX 16384
#define SILENT_AFTER_NS (150 * NS_PER_MS)
#define SILENT_AFTER_PASSES 7.0
/* Exploring needs this long to come across a link by itself. */
#define UNSEEN_AFTER_NS (3 * NS_PER_S)
#define VIGIL_NS (10 * NS_PER_S)
/* A cable that is up has one chance in e^this of missing so many. */
#define MISSED_MIN 22.0
#define MISSED_MIN_IF_NEVER_SEEN 80.0
/* A silence that ends after this many was an outage all the same. */
#define MISSED_MIN_FOR_BLIP 9.0
#define LOSS_FREE_NS (300 * NS_PER_MS)

/* A black hole takes all that it should carry. Other causes put a few losses on any cable. */
#define STRAY_LOSSES_PER_MISSED 0.2
#define STRAY_LOSSES_MAX 2

#define RATE_PER_UPLINK 60

int vigil_init(struct vigil *vigil, struct health *health, struct ledger *ledger,
               const struct evidence *evidence, const struct strays *strays,
               const struct plane *planes, unsigned n_planes)
{
	*vigil = (struct vigil){
		.health = health, .ledger = ledger, .evidence = evidence, .strays = strays};
	return reach_init(&vigil->reach, health->topology, planes, n_planes);
}

void vigil_fini(struct vigil *vigil)
{
	reach_fini(&vigil->reach);
}

void vigil_void(struct vigil *vigil)
{
	vigil->n_cables = 0;
}

static uint64_t last_pass_ns(const struct health *health, uint32_t link)
{
	return MAX_OF(health->segments[link].witnessed_ns,
	              health->segments[health->topology->links[link].reverse].witnessed_ns);
}

static uint32_t passed_both_ways(const struct health *health, uint32_t link)
{
	return health_witnessed(health, (struct component){COMPONENT_CABLE, link});
}

static bool is_silent(const struct health *health, uint32_t link, uint64_t now_ns)
{
	uint64_t passed_ns = last_pass_ns(health, link);
	uint64_t quiet_ns = elapsed_ns(now_ns, MAX_OF(passed_ns, health->first_pass_ns));
	double rate = health->segments[link].rate +
	              health->segments[health->topology->links[link].reverse].rate;

	if (!health->first_pass_ns || quiet_ns < SILENT_AFTER_NS)
		return false;
	return (double)quiet_ns * 1e-9 * rate > SILENT_AFTER_PASSES || quiet_ns > UNSEEN_AFTER_NS;
}

/* A switch that fell silent with the link was mirroring for as long as probes came to it. */
static bool would_mirror(const struct health *health, uint32_t node, uint32_t link, uint64_t now_ns)
{
	uint64_t heard_ns = health->streams[node].heard_ns, passed_ns = last_pass_ns(health, link);

	return heard_ns && !health_stream_is_failing(health, node) &&
	       (heard_ns + NS_PER_S > now_ns || (passed_ns && heard_ns + NS_PER_S > passed_ns));
}

static bool would_be_seen(const struct health *health, uint32_t id, uint64_t now_ns)
{
	const struct link *link = &health->topology->links[id];
	const struct stream_health *from = &health->streams[link->from],
				   *to = &health->streams[link->to];
	bool sender = would_mirror(health, link->from, id, now_ns);
	bool receiver = would_mirror(health, link->to, id, now_ns);

	if (link->bundle != id && !health_names_members(health, link->bundle))
		return false;
	return (sender && receiver) || (receiver && to->names_ports && !to->egress) ||
	       (sender && from->names_ports && from->egress);
}

/* New five-tuples over the other uplinks of the cable's lower switch, either way. */
static uint32_t fresh_beside(const struct health *health, uint32_t uplink, uint32_t *n_siblings)
{
	const struct topology *topology = health->topology;
	const struct node *lower = &topology->nodes[topology->links[uplink].from];
	uint32_t fresh = 0;

	*n_siblings = 0;
	for (uint32_t id = lower->first_link; id < lower->first_link + lower->n_links; id++) {
		const struct link *link = &topology->links[id];

		if (link->nic != NONE || health->tiers[link->to] <= health->tiers[link->from] ||
		    id == uplink)
			continue;
		fresh += health->segments[id].fresh + health->segments[link->reverse].fresh;
		(*n_siblings)++;
	}
	return fresh;
}

static uint32_t blamed_both_ways(const struct vigil *vigil, uint32_t link)
{
	return vigil->evidence->blamed[link] +
	       vigil->evidence->blamed[vigil->health->topology->links[link].reverse];
}

static void restart_count(const struct vigil *vigil, struct silent_cable *cable, uint64_t now_ns)
{
	uint32_t n_siblings;

	cable->fresh_beside = fresh_beside(vigil->health, cable->uplink, &n_siblings);
	cable->upper_passed =
		vigil->health->switch_passed[vigil->health->topology->links[cable->uplink].to];
	cable->blamed = blamed_both_ways(vigil, cable->uplink);
	cable->counted_ns = now_ns;
	cable->convinced = false;
	cable->missed = 0;
}

/* A black hole that is still open may have been routed around since. */
static bool is_accounted_for(const struct vigil *vigil, uint32_t uplink)
{
	const struct link *link = &vigil->health->topology->links[uplink];
	const struct component around[] = {component_cable(vigil->health->topology, uplink),
	                                   {COMPONENT_SWITCH, link->to},
	                                   {COMPONENT_SWITCH, link->from}};

	for (unsigned i = 0; i < ARRAY_SIZE(around); i++) {
		const struct open_fault *entry = ledger_holder(vigil->ledger, around[i]);

		if (entry && ledger_is_active(vigil->ledger, entry) &&
		    (entry->fault.diagnosis.kind == KIND_MISCABLED || entry->routed_around ||
		     (i == 2 && fault_is_total(&entry->fault))))
			return true;
	}
	return strays_suspect(vigil->strays, uplink) ||
	       ledger_find(vigil->ledger, around[1], KIND_LOOP) ||
	       ledger_find(vigil->ledger, around[2], KIND_LOOP);
}

static bool is_worth_watching(struct vigil *vigil, uint32_t uplink, uint64_t now_ns)
{
	const struct health *health = vigil->health;
	const struct link *link = &health->topology->links[uplink];
	bool held =
		ledger_covering(vigil->ledger, (struct component){COMPONENT_LINK, uplink}) ||
		ledger_covering(vigil->ledger, (struct component){COMPONENT_LINK, link->reverse}) ||
		ledger_holder(vigil->ledger, (struct component){COMPONENT_SWITCH, link->to});

	return (would_be_seen(health, uplink, now_ns) ||
	        would_be_seen(health, link->reverse, now_ns)) &&
	       !is_accounted_for(vigil, uplink) &&

	       (held || reach_expects(&vigil->reach, vigil->ledger, uplink));
}

static bool begin(struct vigil *vigil, uint32_t uplink, uint64_t now_ns)
{
	const struct health *health = vigil->health;
	const struct link *link = &health->topology->links[uplink];

	if (link->nic != NONE || health->tiers[link->to] <= health->tiers[link->from] ||
	    !is_silent(health, uplink, now_ns))
		return false;
	for (uint32_t i = 0; i < vigil->n_cables; i++)
		if (vigil->cables[i].uplink == uplink)
			return false;
	if (!is_worth_watching(vigil, uplink, now_ns))
		return false;

	struct silent_cable *cable = &vigil->cables[vigil->n_cables++];

	*cable = (struct silent_cable){.uplink = uplink,
	                               .passed = passed_both_ways(health, uplink),
	                               .passed_ns = last_pass_ns(health, uplink),
	                               .began_ns = now_ns,
	                               .ends_ns = now_ns + VIGIL_NS};
	restart_count(vigil, cable, now_ns);
	return true;
}

static bool sweep(struct vigil *vigil, uint64_t now_ns)
{
	uint32_t n_links = vigil->health->topology->n_links;
	uint32_t budget = MIN_OF(n_links / SWEEP_TICKS + 1, SWEEP_LINKS_MAX);
	bool begun = false;

	for (; budget > 0 && vigil->n_cables < VIGILS_MAX; budget--) {
		begun |= begin(vigil, vigil->next_link, now_ns);
		vigil->next_link = vigil->next_link + 1 < n_links ? vigil->next_link + 1 : 0;
	}
	return begun;
}

/* While probes are lost on it, or may be, routing has not gone around it. */
static void count_missed(struct vigil *vigil, struct silent_cable *cable, uint64_t now_ns)
{
	const struct health *health = vigil->health;
	uint32_t upper = health->topology->links[cable->uplink].to;
	double needed = cable->passed_ns ? MISSED_MIN : MISSED_MIN_IF_NEVER_SEEN;
	uint32_t n_siblings;

	if (blamed_both_ways(vigil, cable->uplink) - cable->blamed >
	    STRAY_LOSSES_MAX + STRAY_LOSSES_PER_MISSED * cable->missed)
		restart_count(vigil, cable, now_ns);

	uint32_t fresh = fresh_beside(health, cable->uplink, &n_siblings) - cable->fresh_beside;

	cable->missed = fresh / (n_siblings + 1.0);
	cable->upper_idle = health->switch_passed[upper] == cable->upper_passed ||
	                    vigil->pulses->nodes[upper].silent;
	cable->convinced = cable->missed >= needed && now_ns > cable->counted_ns + LOSS_FREE_NS;
}

/* One silent cable can starve those beyond it. */
static bool is_shadowed(const struct vigil *vigil, const struct silent_cable *cable)
{
	const struct link *links = vigil->health->topology->links;
	const struct link *link = &links[cable->uplink];
	unsigned depth = reach_depth(&vigil->reach, cable->uplink);
	uint32_t nearer = vigil->reach.depths[link->to] == depth ? link->to : link->from;

	for (const struct silent_cable *other = vigil->cables;
	     other < vigil->cables + vigil->n_cables; other++) {
		const struct link *upstream = &links[other->uplink];
		struct component held = component_cable(vigil->health->topology, other->uplink);

		if (reach_depth(&vigil->reach, other->uplink) < depth &&
		    !ledger_holder(vigil->ledger, held) &&
		    (upstream->from == nearer || upstream->to == nearer ||
		     (nearer == link->to && cable->upper_idle)))
			return true;
	}
	return false;
}

/* A switch that carries nothing may be gone itself, or have lost its only way in or out. */
static void suspect_idle_switch(const struct vigil *vigil, uint32_t id, struct suspects *suspects)
{
	const struct topology *topology = vigil->health->topology;
	const struct node *node = &topology->nodes[id];
	const uint8_t *depths = vigil->health->depths;
	uint32_t count[2] = {0}, only[2] = {0};

	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++) {
		bool outward = topology->links[link].nic != NONE ||
		               depths[topology->links[link].to] > depths[id];

		count[outward]++;
		only[outward] = MIN_OF(link, topology->links[link].reverse);
	}
	for (unsigned i = 0; i < 2; i++)
		if (count[i] == 1 && topology->links[only[i]].nic == NONE)
			suspects_add(suspects, (struct component){COMPONENT_CABLE, only[i]});
	suspects_add(suspects, (struct component){COMPONENT_SWITCH, id});
}

static struct fault write_up(const struct vigil *vigil, const struct silent_cable *cable,
                             uint64_t now_ns)
{
	const struct health *health = vigil->health;
	const struct link *link = &health->topology->links[cable->uplink];
	uint32_t n_siblings;
	struct fault verdict = {.diagnosis.kind = KIND_DOWN,
	                        .confidence = 1 - exp(-cable->missed / 2),
	                        .first_seen_ns =
	                                cable->passed_ns ? cable->passed_ns : cable->began_ns,
	                        .proof.avoided = fresh_beside(health, cable->uplink, &n_siblings) -
	                                         cable->fresh_beside};

	if (cable->upper_idle)
		suspect_idle_switch(vigil, link->to, &verdict.suspects);
	else
		suspects_add(&verdict.suspects, component_cable(health->topology, cable->uplink));
	if (strays_explain(vigil->strays, cable->uplink, now_ns, &verdict.strays[0])) {
		verdict.diagnosis.kind = KIND_MISCABLED;
		verdict.n_strays = 1;
	}
	return verdict;
}

/* Returns true if the vigil is over. */
static bool review(struct vigil *vigil, struct silent_cable *cable, uint64_t now_ns)
{
	struct fault verdict;

	if (passed_both_ways(vigil->health, cable->uplink) != cable->passed) {
		if (cable->passed_ns && cable->missed >= MISSED_MIN_FOR_BLIP) {
			verdict = write_up(vigil, cable, now_ns);
			ledger_note_blip(vigil->ledger, &verdict, now_ns);
		}
		return true;
	}
	if (now_ns > cable->ends_ns || !is_worth_watching(vigil, cable->uplink, now_ns))
		return true;
	count_missed(vigil, cable, now_ns);
	if (is_shadowed(vigil, cable))
		restart_count(vigil, cable, now_ns);
	if (!cable->convinced)
		return false;
	verdict = write_up(vigil, cable, now_ns);
	ledger_file(vigil->ledger, &verdict, 1, now_ns);
	return true;
}

bool vigil_tick(struct vigil *vigil, uint64_t now_ns)
{
	uint32_t before = vigil->n_cables;

	if (now_ns < vigil->ticked_ns + TICK_NS)
		return false;
	vigil->ticked_ns = now_ns;
	for (uint32_t i = vigil->n_cables; i-- > 0;)
		if (review(vigil, &vigil->cables[i], now_ns))
			vigil->cables[i] = vigil->cables[--vigil->n_cables];

	bool ended = vigil->n_cables != before;

	return sweep(vigil, now_ns) || ended;
}

void vigil_list_watches(const struct vigil *vigil, struct watchlist *list)
{
	for (const struct silent_cable *cable = vigil->cables;
	     cable < vigil->cables + vigil->n_cables; cable++) {
		struct suspects suspects = {.list = {{COMPONENT_CABLE, cable->uplink}}, .count = 1};
		uint32_t n_siblings;

		fresh_beside(vigil->health, cable->uplink, &n_siblings);
		/* Many silent cables most likely have one cause, so they share a budget. */
		watchlist_explore_suspects(list, &suspects,
		                           RATE_PER_UPLINK * (n_siblings + 4) * 4 /
		                                   (vigil->n_cables + 3));
	}
}
