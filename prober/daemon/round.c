#include "prober/daemon/round.h"

#include "common/service/clock.h"

_Static_assert(PORT_BURST_MAX <= PROBER_BURST_MAX, "the prober must be able to fill a burst");

static uint64_t look(struct prober *prober)
{
	uint64_t now_ns = clock_now_ns();

	prober_look(prober, now_ns);
	return now_ns;
}

static unsigned take_answers(struct prober *prober, struct port *port)
{
	uint8_t reset[PROBE_RESET_MAX];
	struct port_burst burst;

	for (burst.total = 0; inlet_receive(port_inlet(port, 0), &burst);) {
		uint64_t now_ns = look(prober);

		for (unsigned i = 0; i < burst.count; i++) {
			size_t length = prober_receive(prober, burst.frames[i], burst.lengths[i],
			                               port_arrival_ns(port, i, now_ns), reset);

			if (length)
				port_send_copy(port, reset, length);
		}
	}
	return burst.total;
}

unsigned round_send(struct prober *prober, struct outlet *outlet)
{
	uint8_t *const *frames = outlet_blank_frames(outlet);
	uint16_t lengths[PORT_BURST_MAX];

	if (!frames)
		return 0;

	unsigned count = prober_send(prober, look(prober), frames, lengths, PORT_BURST_MAX);

	if (!outlet_send(outlet, lengths, count))
		prober_void(prober);
	return count;
}

void round_heed(struct prober *prober, const struct port_status *status)
{
	if (status->dropped)
		prober_void(prober);
	if (status->changed)
		prober_set_port(prober, status->state, &status->own, &status->gateway);
}

struct hearing round_listen(struct prober *prober, struct port *port)
{
	struct hearing hearing = {.began_ns = look(prober)};

	hearing.received = take_answers(prober, port);
	hearing.status = port_poll(port, hearing.began_ns);
	round_heed(prober, &hearing.status);
	return hearing;
}

/*
 * Probes are judged as of a time read before the answers were taken. Wherever the process is held
 * up, then, every answer that came in time has been seen, or its drop has been counted.
 */
unsigned round_act(struct prober *prober, struct port *port, const struct hearing *hearing,
                   const struct batch *batch)
{
	prober_tick(prober, hearing->began_ns);
	if (batch)
		prober_handle(prober, batch, hearing->began_ns);
	return hearing->received + round_send(prober, port_outlet(port, 0));
}
