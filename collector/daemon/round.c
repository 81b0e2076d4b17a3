#include "collector/daemon/round.h"

#include "common/service/clock.h"

_Static_assert(PORT_BURST_MAX <= COLLECTOR_BURST_MAX, "the collector must take a whole burst");

static unsigned take_copies(const struct staff *staff, struct inlet *inlet, uint64_t now_ns)
{
	struct port_burst burst;

	for (burst.total = 0; inlet_receive(inlet, &burst);) {
		watchers_see(&staff->watchers, burst.frames, burst.lengths, burst.count, now_ns);
		if (staff->crew)
			crew_receive(staff->crew, burst.frames, burst.lengths, burst.count, now_ns);
		else
			collector_receive(staff->collector, burst.frames, burst.lengths,
			                  burst.count, now_ns);
	}
	for (unsigned i = 0; i < staff->n_receivers; i++)
		burst.total += receiver_hand_over(staff->receivers[i], staff->crew, now_ns);
	return burst.total;
}

unsigned collector_round(const struct staff *staff, struct port *port, const struct batch *batch)
{
	uint64_t now_ns = clock_now_ns();
	unsigned frames = take_copies(staff, port_inlet(port, 0), now_ns);
	struct port_status status = port_poll(port, now_ns);
	struct collector_turn turn = {
		.now_ns = now_ns, .missed = status.missed, .state = status.state};

	/* The drop may be later than now_ns, if the process was held up in between. */
	if (status.dropped || (batch && status.state == PORT_NO_LINK))
		turn.void_ns = clock_now_ns();
	if (staff->crew) {
		crew_turn(staff->crew, &turn, batch);
		return frames;
	}
	watchers_turn(&staff->watchers, staff->collector, &turn);
	collector_turn(staff->collector, &turn);
	if (batch) {
		watchers_batch(&staff->watchers, staff->collector, batch, now_ns);
		collector_handle(staff->collector, batch, now_ns);
	}
	return frames;
}
