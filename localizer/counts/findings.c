#include "localizer/counts/findings.h"

#include <math.h>
#include <stdlib.h>

/* A fault is reported if it is likelier than not to be among its suspects. */
#define CONFIDENCE_MIN 0.5
#define SWITCH_PORTS_MIN 3
/* A link of a faulty switch is a fault of its own if it loses this many times as much. */
#define OWN_FAULT_RATIO 10

/* A switch that only one link's paths cross adds nothing to that link, so it is left unnamed. */
static void name_candidate(const struct candidates *candidates, uint32_t id,
                           struct suspects *suspects)
{
	const struct topology *topology = candidates->trace->topology;

	for (uint32_t place = id; place != NONE; place = candidates->list[place].next_place) {
		if (place < topology->n_segments) {
			struct link_span span = topology_segment_links(topology, place);

			for (uint32_t link = span.first; link < span.first + span.count; link++)
				suspects_add(suspects, (struct component){COMPONENT_LINK, link});
		} else if (id >= topology->n_segments) {
			suspects_add(suspects, (struct component){COMPONENT_SWITCH,
			                                          place - topology->n_segments});
		}
	}
}

static struct finding describe(const struct candidates *candidates, const struct cause *cause)
{
	const struct candidate *first = &candidates->list[cause->candidates[0]];
	struct finding finding = {.fault = {.revision = 1,
	                                    .open = true,
	                                    .confidence = cause->confidence,
	                                    .loss = cause->loss},
	                          .sent = first->sent,
	                          .lost = first->lost};

	for (uint32_t i = 0; i < cause->n_candidates; i++)
		name_candidate(candidates, cause->candidates[i], &finding.fault.suspects);
	return finding;
}

static void remove_finding(struct findings *findings, struct finding *gone)
{
	*gone = findings->list[--findings->count];
}

/* Whether its first suspect is a link that leaves the switch or, if `inward`, enters it. */
static bool is_port_of(const struct topology *topology, const struct finding *finding,
                       uint32_t node, bool inward)
{
	struct component first = finding->fault.suspects.list[0];

	return first.type == COMPONENT_LINK &&
	       (inward ? topology->links[first.id].to : topology->links[first.id].from) == node;
}

/* The segments that carry packets out of a switch, or into it. */
static uint32_t ports_in_use(const struct candidates *candidates, uint32_t node, bool inward)
{
	const struct topology *topology = candidates->trace->topology;
	const struct node *found = &topology->nodes[node];
	uint32_t count = 0;

	for (uint32_t id = found->first_link; id < found->first_link + found->n_links; id++) {
		uint32_t link = inward ? topology->links[id].reverse : id;
		uint32_t segment = topology->links[link].bundle;

		count += topology_segment_links(topology, segment).first == link &&
		         candidates->list[segment].sent > 0;
	}
	return count;
}

/* Ports that fail at unlike rates come out as links. If most of them do, one becomes the switch. */
static void promote_switch(const struct candidates *candidates, struct findings *findings,
                           uint32_t node, bool inward)
{
	const struct topology *topology = candidates->trace->topology;
	const struct candidate *whole = &candidates->list[topology->n_segments + node];
	struct component component = {COMPONENT_SWITCH, node};
	struct finding *surest = NULL;
	uint32_t count = 0;

	for (struct finding *at = findings->list; at < findings->list + findings->count; at++) {
		if (component_equal(at->fault.suspects.list[0], component))
			return;
		if (!is_port_of(topology, at, node, inward))
			continue;
		count++;
		if (!surest || at->fault.confidence > surest->fault.confidence)
			surest = at;
	}
	if (count < SWITCH_PORTS_MIN || 2 * count <= ports_in_use(candidates, node, inward) ||
	    whole->sent == 0)
		return;
	surest->fault.suspects = (struct suspects){{component}, 1};
	surest->fault.loss = whole->lost / whole->sent;
	surest->sent = whole->sent;
	surest->lost = whole->lost;
}

static struct finding *switch_behind(const struct topology *topology, struct findings *findings,
                                     const struct finding *port)
{
	for (struct finding *at = findings->list; at < findings->list + findings->count; at++) {
		struct component first = at->fault.suspects.list[0];

		if (first.type == COMPONENT_SWITCH &&
		    (is_port_of(topology, port, first.id, false) ||
		     is_port_of(topology, port, first.id, true)) &&
		    port->fault.loss < OWN_FAULT_RATIO * at->lost / at->sent)
			return at;
	}
	return NULL;
}

static void join_ports(const struct candidates *candidates, struct findings *findings)
{
	const struct topology *topology = candidates->trace->topology;

	for (uint32_t node = 0; node < topology->n_switches; node++) {
		promote_switch(candidates, findings, node, false);
		promote_switch(candidates, findings, node, true);
	}
	for (uint32_t i = findings->count; i-- > 0;) {
		struct finding *whole = switch_behind(topology, findings, &findings->list[i]);

		if (!whole)
			continue;
		whole->fault.loss = whole->lost / whole->sent;
		remove_finding(findings, &findings->list[i]);
	}
}

/* Makes `kept` the fault of whole cables, if `other` suspects exactly the reverse of its links. */
static bool join_reverse(const struct topology *topology, struct finding *kept,
                         const struct finding *other)
{
	struct suspects reversed = kept->fault.suspects, cables = {0};
	double sent = kept->sent + other->sent;

	for (struct component *link = reversed.list; link < reversed.list + reversed.count;
	     link++) {
		if (link->type != COMPONENT_LINK)
			return false;

		uint32_t reverse = topology->links[link->id].reverse;

		suspects_add(&cables,
		             (struct component){COMPONENT_CABLE, MIN_OF(link->id, reverse)});
		link->id = reverse;
	}
	if (!suspects_equal(&reversed, &other->fault.suspects))
		return false;
	kept->fault.suspects = cables;
	kept->fault.confidence = fmax(kept->fault.confidence, other->fault.confidence);
	kept->fault.loss = (kept->fault.loss * kept->sent + other->fault.loss * other->sent) / sent;
	kept->sent = sent;
	kept->lost += other->lost;
	return true;
}

static void join_cables(const struct topology *topology, struct findings *findings)
{
	for (uint32_t i = 0; i < findings->count; i++)
		for (uint32_t j = i + 1; j < findings->count; j++)
			if (join_reverse(topology, &findings->list[i], &findings->list[j]))
				remove_finding(findings, &findings->list[j]);
}

static int surest_first(const void *left, const void *right)
{
	const struct fault *a = &((const struct finding *)left)->fault;
	const struct fault *b = &((const struct finding *)right)->fault;

	if (a->confidence != b->confidence)
		return a->confidence < b->confidence ? 1 : -1;
	return (a->loss < b->loss) - (a->loss > b->loss);
}

static void conclude(const struct candidates *candidates, const struct explanation *explanation,
                     struct findings *findings)
{
	const struct topology *topology = candidates->trace->topology;

	findings->background = explanation->background;
	findings->full = explanation->n_causes == CAUSES_MAX;
	for (uint32_t link = 0; link < topology->n_links; link++)
		findings->links_covered += candidates->list[topology->links[link].bundle].sent > 0;
	for (uint32_t i = 0; i < explanation->n_causes; i++)
		if (explanation->causes[i].confidence > CONFIDENCE_MIN)
			findings->list[findings->count++] =
				describe(candidates, &explanation->causes[i]);
	join_ports(candidates, findings);
	join_cables(topology, findings);
	qsort(findings->list, findings->count, sizeof(*findings->list), surest_first);
	for (uint32_t i = 0; i < findings->count; i++) {
		struct finding *finding = &findings->list[i];
		bool total = finding->lost == finding->sent;

		finding->fault.id = i + 1;
		finding->fault.diagnosis.kind = total ? KIND_BLACKHOLE : KIND_LOSS;
		finding->fault.loss = total ? 1 : finding->fault.loss;
	}
}

struct findings *findings_from_trace(struct trace *trace)
{
	struct findings *findings = calloc(1, sizeof(*findings));
	struct candidates candidates = {0};
	struct explanation explanation;

	if (findings && !trace_merge(trace) && !candidates_init(&candidates, trace) &&
	    !search_explain(&candidates, &explanation)) {
		conclude(&candidates, &explanation, findings);
	} else {
		free(findings);
		findings = NULL;
	}
	candidates_fini(&candidates);
	return findings;
}
