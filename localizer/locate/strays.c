#include "localizer/locate/strays.h"

#define SIGHTINGS_MIN 4
#define FORGET_AFTER_NS (10 * NS_PER_S)
#define SETTLE_NS (400 * NS_PER_MS)
/* Cables are mostly swapped in pairs, so a single one waits this long for the other. */
#define PARTNER_NS (3 * NS_PER_S)

static uint32_t passed_over(const struct strays *strays, uint32_t port)
{
	return port == NONE ? 0
	                    : health_passes(strays->health,
	                                    component_cable(strays->health->topology, port))
	                              .exact;
}

void strays_add(struct strays *strays, const struct path_record *record, uint64_t now_ns)
{
	const struct topology *topology = strays->health->topology;
	struct sighted_stray *sighted = strays->sighted;
	struct stray stray = record->stray;

	/* A port that should lead to a host leaves no cable between switches to name. */
	if (stray.port != NONE && topology->links[stray.port].nic != NONE)
		stray.port = NONE;
	while (sighted < strays->sighted + strays->count &&
	       memcmp(&sighted->stray, &stray, sizeof(stray)) != 0)
		sighted++;
	if (sighted == strays->sighted + STRAYS_MAX)
		return;
	if (sighted == strays->sighted + strays->count) {
		*sighted = (struct sighted_stray){.stray = stray};
		strays->count++;
	}
	/* A cable that carries probes as planned is in its place: that copy was garbled,
	 * or the cable has been put right since. */
	if (sighted->count == 0 ||
	    (sighted->passed != passed_over(strays, stray.port) &&
	     (sighted->count < SIGHTINGS_MIN || now_ns > sighted->last_ns + NS_PER_S))) {
		sighted->count = 0;
		sighted->passed = passed_over(strays, stray.port);
		sighted->first_ns = now_ns;
	}
	sighted->count++;
	sighted->last_ns = now_ns;
	sighted->example = *record;

	struct open_fault *entry =
		stray.port == NONE
			? NULL
			: ledger_holder(strays->ledger, component_cable(topology, stray.port));

	if (entry && entry->fault.diagnosis.kind == KIND_MISCABLED)
		ledger_note_loss(strays->ledger, entry);
}

static bool is_credible(const struct strays *strays, const struct sighted_stray *sighted)
{
	uint32_t passed = passed_over(strays, sighted->stray.port) - sighted->passed;

	return sighted->stray.port != NONE && sighted->count >= SIGHTINGS_MIN &&
	       passed < sighted->count;
}

static bool has_end(const struct topology *topology, uint32_t link, uint32_t node)
{
	return topology->links[link].from == node || topology->links[link].to == node;
}

/* The switch that is really at the other end of the named port. */
static uint32_t stranger(const struct topology *topology, const struct stray *stray)
{
	return topology->links[stray->port].from == stray->to ? stray->from : stray->to;
}

/* Two ports of one planned cable, or of two that have taken each other's ends. */
static bool related(const struct topology *topology, const struct stray *a, const struct stray *b)
{
	return component_equal(component_cable(topology, a->port),
	                       component_cable(topology, b->port)) ||
	       (has_end(topology, b->port, stranger(topology, a)) &&
	        has_end(topology, a->port, stranger(topology, b)));
}

static void write_up(const struct strays *strays, const struct sighted_stray *first,
                     struct fault *verdict)
{
	const struct topology *topology = strays->health->topology;

	*verdict = (struct fault){.diagnosis.kind = KIND_MISCABLED,
	                          .confidence = 1,
	                          .first_seen_ns = first->first_ns,
	                          .has_example = true,
	                          .example = first->example};
	for (const struct sighted_stray *other = strays->sighted;
	     other < strays->sighted + strays->count; other++) {
		/* One that was last sighted before this began may have been put right. */
		if (other->last_ns + SETTLE_NS < first->first_ns || !is_credible(strays, other) ||
		    !related(topology, &first->stray, &other->stray))
			continue;
		suspects_add(&verdict->suspects, component_cable(topology, other->stray.port));
		verdict->proof.witnesses += other->count;
		if (verdict->n_strays < FAULT_STRAYS_MAX)
			verdict->strays[verdict->n_strays++] = other->stray;
	}
}

static void consider(struct strays *strays, const struct sighted_stray *sighted, uint64_t now_ns)
{
	struct fault verdict;

	if (!is_credible(strays, sighted) || now_ns < sighted->first_ns + SETTLE_NS ||
	    now_ns > sighted->last_ns + NS_PER_S)
		return;

	struct open_fault *entry = ledger_holder(
		strays->ledger, component_cable(strays->health->topology, sighted->stray.port));

	write_up(strays, sighted, &verdict);
	if (verdict.suspects.count == 1 && now_ns < sighted->first_ns + PARTNER_NS)
		return;
	if (!entry || entry->fault.diagnosis.kind != KIND_MISCABLED ||
	    verdict.suspects.count > entry->fault.suspects.count)
		ledger_file(strays->ledger, &verdict, 1, now_ns);
}

void strays_tick(struct strays *strays, uint64_t now_ns)
{
	for (uint32_t i = strays->count; i-- > 0;) {
		if (now_ns > strays->sighted[i].last_ns + FORGET_AFTER_NS)
			strays->sighted[i] = strays->sighted[--strays->count];
		else
			consider(strays, &strays->sighted[i], now_ns);
	}
}

bool strays_suspect(const struct strays *strays, uint32_t link)
{
	const struct topology *topology = strays->health->topology;

	for (const struct sighted_stray *sighted = strays->sighted;
	     sighted < strays->sighted + strays->count; sighted++)
		if (sighted->stray.port != NONE &&
		    sighted->passed == passed_over(strays, sighted->stray.port) &&
		    component_equal(component_cable(topology, sighted->stray.port),
		                    component_cable(topology, link)))
			return true;
	return false;
}

bool strays_explain(const struct strays *strays, uint32_t link, uint64_t now_ns,
                    struct stray *stray)
{
	const struct topology *topology = strays->health->topology;

	for (const struct sighted_stray *sighted = strays->sighted;
	     sighted < strays->sighted + strays->count; sighted++) {
		if (sighted->stray.port != NONE || sighted->count < SIGHTINGS_MIN ||
		    now_ns > sighted->last_ns + 2 * NS_PER_S)
			continue;
		if (has_end(topology, link, sighted->stray.from) ||
		    has_end(topology, link, sighted->stray.to)) {
			*stray = sighted->stray;
			return true;
		}
	}
	return false;
}
