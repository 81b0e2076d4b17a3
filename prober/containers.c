#include "prober/containers.h"

#include <errno.h>
#include <stdlib.h>

#define VISIT_PROBES 2
#define VISIT_INTERVAL_NS NS_PER_S
/* A silent container is visited without a pause, for long enough to settle the matter. */
#define HURRIED_VISITS_MAX 40
#define RATE_SHARE 0.125  /* of the steady rate */
#define TURNS_PER_VISIT 4 /* so that one which is due does not wait long */
#define LOOKS_PER_VISIT 64
#define JUDGED_PER_TICK 2048

/* An id holds the entry's position above random bits. A SYN-ACK falls short in the lowest ones. */
#define POSITION_SHIFT 18
#define PAYLOAD_MASK 7U

_Static_assert(CONTAINERS_MAX == 1U << (32 - POSITION_SHIFT), "an id must fit any position");
_Static_assert(PROBE_PAYLOAD_MIN_BYTES <= PAYLOAD_MASK, "a SYN-ACK must tell the id");

int containers_init(struct containers *containers, struct schedule *schedule,
                    struct batch_writer *to_localizer)
{
	const struct plane *plane = schedule->plane;

	containers->schedule = schedule;
	containers->to_localizer = to_localizer;
	containers->identity = probe_container_identity(plane_identity(plane, schedule->topology));
	containers->visits = calloc(CONTAINERS_MAX, sizeof(*containers->visits));
	return containers->visits ? 0 : -ENOMEM;
}

void containers_fini(struct containers *containers)
{
	free(containers->visits);
}

double containers_rate(const struct containers *containers)
{
	const struct plane *plane = containers->schedule->plane;
	double hurried = (double)containers->count * NS_PER_S / (double)plane->timeout_ns;

	return MIN_OF(VISIT_PROBES * TURNS_PER_VISIT * hurried, plane->rate * RATE_SHARE);
}

static void resize(struct containers *containers, uint32_t count)
{
	for (uint32_t i = count; i < containers->count; i++)
		containers->visits[i] = (struct container_visit){0};
	containers->count = count;
	containers->pacer.rate = containers_rate(containers) / VISIT_PROBES;
}

void containers_set(struct containers *containers, const struct batch *batch, uint64_t now_ns)
{
	const struct container_target *targets = (const void *)batch->records;
	const struct schedule *schedule = containers->schedule;

	resize(containers, batch->header.count ? targets[0].total : 0);
	containers->ends_ns = now_ns + FOCUS_LIFETIME_NS;
	for (uint32_t i = 0; i < batch->header.count; i++) {
		struct container_visit *visit = &containers->visits[targets[i].position];
		struct container_result wanted = {.address = targets[i].address,
		                                  .nic = targets[i].nic};
		uint32_t address = address_is_ipv6(wanted.address)
		                           ? address_add(6, targets[i].bytes)
		                           : wanted.address;

		if (!plane_allows_container(schedule->plane, schedule->topology, address))
			address = 0;
		if (visit->address != address || visit->result.address != wanted.address ||
		    visit->result.nic != wanted.nic)
			*visit = (struct container_visit){.result = wanted, .address = address};
	}
}

static struct container_visit *next_of(const struct containers *containers, uint32_t *turn)
{
	*turn = *turn + 1 < containers->count ? *turn + 1 : 0;
	return &containers->visits[*turn];
}

/* Both probes load the NIC. Its cap is charged for the second even beyond its burst. */
static bool admit(const struct containers *containers, const struct container_visit *visit,
                  uint64_t now_ns)
{
	const struct targets *targets = containers->schedule->targets;
	uint64_t *cap = &targets->nic_caps[visit->result.nic];

	if (!visit->address || visit->in_flight || now_ns < visit->due_ns ||
	    !cap_allows(*cap, now_ns))
		return false;
	cap_charge(cap, VISIT_PROBES * targets->nic_interval_ns, now_ns);
	return true;
}

/* A new source port each time, so that a fault of one path cannot silence the container alone. */
static void begin(struct containers *containers, struct container_visit *visit, uint64_t now_ns)
{
	struct schedule *schedule = containers->schedule;
	uint32_t position = visit - containers->visits;

	visit->id = position << POSITION_SHIFT | PAYLOAD_MASK |
	            random_below(&schedule->random, 1U << POSITION_SHIFT);
	visit->port =
		FIRST_SOURCE_PORT + random_below(&schedule->random, 65536 - FIRST_SOURCE_PORT);
	visit->result.answered = visit->result.nic_answered = false;
	visit->in_flight = true;
	visit->due_ns = now_ns + schedule->plane->timeout_ns;
}

static uint32_t nic_address(const struct containers *containers,
                            const struct container_visit *visit)
{
	return containers->schedule->topology->nics[visit->result.nic].address;
}

static void write_visit(const struct containers *containers, const struct container_visit *visit,
                        const uint8_t *ethernet, uint8_t *const frames[], uint16_t lengths[])
{
	struct probe_variant variant = {.dscp = containers->schedule->plane->dscps[0]};
	struct probe_template template = {.source = containers->identity.address,
	                                  .destination = visit->address,
	                                  .source_port = visit->port,
	                                  .destination_port = containers->identity.port};

	lengths[0] = probe_write(frames[0], ethernet, &template, variant, visit->id);
	template.destination = nic_address(containers, visit);
	lengths[1] = probe_write(frames[1], ethernet, &template, variant, visit->id);
}

static struct container_visit *find_due(struct containers *containers, uint64_t now_ns)
{
	for (uint32_t i = 0; i < MIN_OF(containers->count, LOOKS_PER_VISIT); i++) {
		struct container_visit *visit = next_of(containers, &containers->next_visit);

		if (admit(containers, visit, now_ns))
			return visit;
	}
	return NULL;
}

unsigned containers_send(struct containers *containers, const uint8_t ethernet[ETHERNET_BYTES],
                         uint8_t *const frames[], uint16_t lengths[], unsigned max, uint64_t now_ns)
{
	struct pacer *steady = &containers->schedule->steady;
	unsigned count = 0;

	while (count + VISIT_PROBES <= max && pacer_due(&containers->pacer, now_ns) &&
	       pacer_due(steady, now_ns)) {
		struct container_visit *visit = find_due(containers, now_ns);

		pacer_spend(&containers->pacer, 1);
		if (!visit)
			continue;
		begin(containers, visit, now_ns);
		write_visit(containers, visit, ethernet, frames + count, lengths + count);
		pacer_spend(steady, VISIT_PROBES);
		count += VISIT_PROBES;
	}
	containers->sent += count;
	return count;
}

bool containers_receive(struct containers *containers, struct cursor packet,
                        struct probe_view *view)
{
	if (probe_read(&packet, &containers->identity, view) || view->leg != LEG_REPLY)
		return false;

	struct container_visit *visit = &containers->visits[view->id >> POSITION_SHIFT];

	if (!visit->in_flight || (view->id | PAYLOAD_MASK) != visit->id ||
	    view->flow_port != visit->port)
		return false;
	if (view->peer == visit->address)
		visit->result.answered = true;
	else if (view->peer == nic_address(containers, visit))
		visit->result.nic_answered = true;
	else
		return false;
	return true;
}

void containers_void(struct containers *containers)
{
	containers->void_ns = containers->pacer.filled_ns + containers->schedule->plane->timeout_ns;
}

static void judge(struct containers *containers, struct container_visit *visit)
{
	const struct container_result *result = &visit->result;

	visit->in_flight = false;
	if (visit->due_ns <= containers->void_ns)
		return;
	*(struct container_result *)batch_append(containers->to_localizer,
	                                         RECORD_CONTAINER_RESULT) = *result;
	if (result->answered)
		visit->hurried = 0;
	if (!result->answered && result->nic_answered && visit->hurried < HURRIED_VISITS_MAX)
		visit->hurried++;
	else
		visit->due_ns += VISIT_INTERVAL_NS;
}

void containers_tick(struct containers *containers, uint64_t now_ns)
{
	if (containers->count && now_ns >= containers->ends_ns)
		resize(containers, 0);
	for (uint32_t i = 0; i < MIN_OF(containers->count, JUDGED_PER_TICK); i++) {
		struct container_visit *visit = next_of(containers, &containers->next_judged);

		if (visit->in_flight && now_ns >= visit->due_ns)
			judge(containers, visit);
	}
}
