#include "collector/daemon/round.h"

#include "common/service/clock.h"

_Static_assert(PORT_BURST_MAX <= COLLECTOR_BURST_MAX, "the collector must take a whole burst");

unsigned collector_round(struct collector *collector, struct crew *crew, struct port *port,
                         const struct batch *batch)
{
	uint64_t now_ns = clock_now_ns();
	struct port_burst burst;

	for (burst.total = 0; port_receive(port, &burst);) {
		if (crew)
			crew_receive(crew, burst.frames, burst.lengths, burst.count, now_ns);
		else
			collector_receive(collector, burst.frames, burst.lengths, burst.count,
			                  now_ns);
	}

	struct port_status status = port_poll(port, now_ns);
	struct collector_turn turn = {
		.now_ns = now_ns, .missed = status.missed, .state = status.state};

	/* The drop may be later than now_ns, if the process was held up in between. */
	if (status.dropped || (batch && status.state == PORT_NO_LINK))
		turn.void_ns = clock_now_ns();
	if (crew) {
		crew_turn(crew, &turn, batch);
		return burst.total;
	}
	collector_turn(collector, &turn);
	if (batch)
		collector_handle(collector, batch, now_ns);
	return burst.total;
}
