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
	uint8_t reset[ETHERNET_MIN_BYTES];
	struct port_burst burst;

	for (burst.total = 0; port_receive(port, &burst);) {
		uint64_t now_ns = look(prober);

		for (unsigned i = 0; i < burst.count; i++)
			if (prober_receive(prober, burst.frames[i], burst.lengths[i],
			                   port_arrival_ns(port, i, now_ns), reset))
				port_send_copy(port, reset, sizeof(reset));
	}
	return burst.total;
}

static unsigned send_probes(struct prober *prober, struct port *port)
{
	uint8_t *const *frames = port_blank_frames(port);
	uint16_t lengths[PORT_BURST_MAX];

	if (!frames)
		return 0;

	unsigned count = prober_send(prober, look(prober), frames, lengths, PORT_BURST_MAX);

	port_send(port, lengths, count);
	return count;
}

/*
 * Probes are judged as of a time read before the answers were taken. Wherever the process is held
 * up, then, every answer that came in time has been seen, or its drop has been counted.
 */
unsigned prober_round(struct prober *prober, struct port *port, const struct batch *batch)
{
	uint64_t now_ns = look(prober);
	unsigned received = take_answers(prober, port);
	struct port_status status = port_poll(port, now_ns);

	if (status.dropped)
		prober_void(prober);
	if (status.changed)
		prober_set_port(prober, status.state, &status.own, &status.gateway);
	prober_tick(prober, now_ns);
	if (batch)
		prober_handle(prober, batch, now_ns);
	return received + send_probes(prober, port);
}
