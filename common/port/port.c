#include "common/port/port.h"

#include <pthread.h>
#include <stdlib.h>

#include "common/base/text.h"
#include "common/port/device.h"
#include "common/port/stamps.h"
#include "common/service/clock.h"
#include "common/service/log.h"
#include "common/wire/neighbour.h"
#include <rte_ethdev.h>

#define INSPECT_INTERVAL_NS (5 * NS_PER_MS)
#define REOPEN_INTERVAL_NS NS_PER_S
#define GATEWAY_PATIENCE_NS (2 * NS_PER_S)

struct port {
	struct device device;
	struct neighbour neighbour;
	struct stamps stamps;
	struct port_status status;
	bool link_up;
	const char *trouble; /* as last logged */
	uint64_t inspect_ns, reopen_ns, link_up_ns;
	uint64_t device_drops, device_missed;
	struct log_limit drop_limit, reopen_limit;

	struct inlet *inlets[CONFIG_QUEUES_MAX];
	struct outlet *outlets[CONFIG_QUEUES_MAX];
	unsigned n_inlets, n_outlets;
	bool outlets_open;
	unsigned jams; /* a bit for each outlet whose ring holds a frame that the kernel refused */
};

static bool create_queues(struct port *port)
{
	const struct port_config *config = port->device.config;

	while (port->n_inlets < device_inlets(config) &&
	       (port->inlets[port->n_inlets] = inlet_new(&port->device, port->n_inlets)))
		port->n_inlets++;
	while (port->n_outlets < device_outlets(config) &&
	       (port->outlets[port->n_outlets] = outlet_new(&port->device, port->n_outlets)))
		port->n_outlets++;
	return port->n_inlets == device_inlets(config) && port->n_outlets == device_outlets(config);
}

static void set_inlets_open(struct port *port, bool open)
{
	for (unsigned i = 0; i < port->n_inlets; i++)
		inlet_set_open(port->inlets[i], open);
}

static int open_device(struct port *port, struct error *error)
{
	int status = device_open(&port->device, error);

	set_inlets_open(port, status == 0);
	return status;
}

struct port *port_open(const struct port_config *config, unsigned number, struct error *error)
{
	struct port *port = calloc(1, sizeof(*port));

	if (!port) {
		error_format(error, "out of memory");
		return NULL;
	}
	port->device = (struct device){.config = config, .number = number};
	port->status = (struct port_status){.state = PORT_NO_LINK, .changed = true};
	if (!create_queues(port))
		error_format(error, "out of memory");
	else if (open_device(port, error) == 0)
		return port;
	port_close(port);
	return NULL;
}

void port_close(struct port *port)
{
	if (!port)
		return;
	device_fini(&port->device);
	for (unsigned i = 0; i < port->n_inlets; i++)
		inlet_free(port->inlets[i]);
	for (unsigned i = 0; i < port->n_outlets; i++)
		outlet_free(port->outlets[i]);
	free(port);
}

void port_renew(struct port *port, const struct port_config *config)
{
	port->device.config = config;
	port->status.changed = true;
}

int port_numa_node(const struct port *port)
{
	return port->device.config->kind == PORT_PCI ? rte_eth_dev_socket_id(port->device.id) : -1;
}

static void note_drop(struct port *port, const char *what)
{
	port->status.dropped = true;
	log_limited(&port->drop_limit, "port %s: %s, so the probes of this moment do not count",
	            port->device.config->device, what);
}

static pthread_key_t adopted;

/* The next thread then gets its cache, whose buffers would otherwise be lost. */
static void release_thread(void *unused)
{
	(void)unused;
	rte_thread_unregister();
}

static void create_key(void)
{
	pthread_key_create(&adopted, release_thread);
}

void port_adopt_thread(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, create_key);
	if (rte_thread_register() == 0)
		pthread_setspecific(adopted, &adopted);
}

struct inlet *port_inlet(struct port *port, unsigned queue)
{
	return port->inlets[queue];
}

struct outlet *port_outlet(struct port *port, unsigned queue)
{
	return port->outlets[queue];
}

void port_send_copy(struct port *port, const uint8_t *frame, uint16_t length)
{
	uint8_t *const *blanks = outlet_blank_frames(port->outlets[0]);

	if (!blanks)
		return;
	memcpy(blanks[0], frame, length);
	outlet_send(port->outlets[0], &length, 1);
}

static void set_outlets_open(struct port *port, bool open)
{
	for (unsigned i = 0; i < port->n_outlets; i++)
		outlet_set_open(port->outlets[i], open);
	port->outlets_open = open;
}

/* A bit for each. */
static unsigned jammed_outlets(const struct port *port)
{
	unsigned jammed = 0;

	for (unsigned i = 0; i < port->n_outlets; i++)
		jammed |= (unsigned)outlet_jammed(port->outlets[i]) << i;
	return jammed;
}

static void answer_neighbours(struct port *port, struct inlet *inlet)
{
	uint8_t frame[NEIGHBOUR_FRAME_MAX], answer[NEIGHBOUR_FRAME_MAX];
	uint16_t length;

	for (unsigned i = 0;
	     i < INLET_NEIGHBOUR_FRAMES && (length = inlet_take_neighbour_frame(inlet, frame)); i++)
		if (port->link_up &&
		    (length = neighbour_receive(&port->neighbour, frame, length, answer)))
			port_send_copy(port, answer, length);
}

static void ask_neighbours(struct port *port, uint64_t now_ns)
{
	uint8_t frame[NEIGHBOUR_FRAME_MAX];
	uint16_t length = neighbour_poll(&port->neighbour, now_ns, frame);

	if (length)
		port_send_copy(port, frame, length);
}

uint64_t port_arrival_ns(const struct port *port, unsigned frame, uint64_t now_ns)
{
	uint64_t ticks;

	return inlet_stamp(port->inlets[0], frame, &ticks)
	               ? stamps_arrival_ns(&port->stamps, ticks, now_ns)
	               : now_ns;
}

static void reopen(struct port *port, uint64_t now_ns)
{
	struct error error;

	if (now_ns < port->reopen_ns)
		return;
	port->reopen_ns = now_ns + REOPEN_INTERVAL_NS;
	set_outlets_open(port, false);
	port->jams = 0;
	port->device_drops = port->device_missed = 0;
	set_inlets_open(port, false);
	device_close(&port->device);
	if (open_device(port, &error))
		log_limited(&port->reopen_limit, "%s", error.text);
}

/* These return what is wrong and its cure, or NULL. */
static const char *inspect_interface(struct port *port, uint64_t now_ns)
{
	const struct interface *interface = &port->device.interface;

	switch (interface_state(interface, device_mtu_needed(&port->device))) {
	case INTERFACE_DOWN:
		return "no link; check the cable, and that `ip link` shows the interface up";
	case INTERFACE_SMALL_MTU:
		return "the interface's MTU is below prober.mtu; raise it";
	case INTERFACE_REPLACED:
		reopen(port, now_ns);
		/* fall through */
	case INTERFACE_GONE:
		return "the interface is gone; waiting for one of its name";
	case INTERFACE_UP:
		break;
	}
	/* Only the first queue's ring can be flushed. */
	if (port->jams > 1 || (port->jams && !interface_flush(interface))) {
		/* The frame may be one that never goes, and only a new ring is rid of it. */
		reopen(port, now_ns);
		return "the kernel refuses its frames; check the link, its MTU and any filters";
	}
	port->jams = 0;
	port->reopen_ns = now_ns + REOPEN_INTERVAL_NS;
	return NULL;
}

static const char *inspect_link(struct port *port, uint64_t now_ns)
{
	struct rte_eth_link link;

	if (!port->device.handle) {
		reopen(port, now_ns);
		return "closed; trying to open it again";
	}
	if (port->device.interface.index)
		return inspect_interface(port, now_ns);
	if (rte_eth_link_get_nowait(port->device.id, &link) || !link.link_status)
		return "no link; check the cable and the switch's port";
	return NULL;
}

static void inspect_counters(struct port *port)
{
	struct rte_eth_stats counters;

	if (port->device.interface.index &&
	    interface_dropped(&port->device.interface, &port->status.missed))
		note_drop(port, "the interface or its ring dropped frames");
	if (!port->device.handle || rte_eth_stats_get(port->device.id, &counters))
		return;

	uint64_t drops = counters.imissed + counters.rx_nombuf + counters.oerrors;

	if (drops != port->device_drops)
		note_drop(port, "the device dropped frames");
	port->device_drops = drops;
	port->status.missed += counters.imissed - port->device_missed;
	port->device_missed = counters.imissed;
}

static void read_clock(struct port *port)
{
	uint64_t ticks, before_ns = clock_now_ns();

	if (rte_eth_read_clock(port->device.id, &ticks) == 0)
		stamps_note(&port->stamps, ticks, before_ns, clock_now_ns());
}

static void inspect(struct port *port, uint64_t now_ns)
{
	const struct port_config *config = port->device.config;

	if (jammed_outlets(port)) {
		port->jams |= jammed_outlets(port);
		set_outlets_open(port, false);
	}

	const char *trouble = inspect_link(port, now_ns);

	/* Whatever was on its way when the link went, or until it came back, is lost. */
	if (port->link_up ? trouble != NULL : port->trouble && !trouble)
		port->status.dropped = true;
	/* The cable may lead elsewhere now. */
	if (!trouble && !port->link_up) {
		port->neighbour = (struct neighbour){.mac = port->device.mac,
		                                     .address = config->address,
		                                     .gateway = config->gateway};
		port->link_up_ns = now_ns;
	}
	port->link_up = !trouble;
	if (port->outlets_open != port->link_up)
		set_outlets_open(port, port->link_up);
	if (!trouble && !port->neighbour.resolved &&
	    now_ns > port->link_up_ns + GATEWAY_PATIENCE_NS)
		trouble = address_is_ipv6(config->address)
		                  ? "the gateway does not answer neighbour solicitations; check "
		                    "\"gateway\" and the switch's port"
		                  : "the gateway does not answer ARP; check \"gateway\" and the "
		                    "switch's port";
	if (trouble && trouble != port->trouble)
		log_warning("port %s: %s", config->device, trouble);
	if (trouble || port->neighbour.resolved)
		port->trouble = trouble;
	inspect_counters(port);
	if (port->device.handle && port->device.stamp_flag)
		read_clock(port);
}

static void update_status(struct port *port)
{
	struct port_status *status = &port->status;
	char gateway[ADDRESS_TEXT_SIZE];
	enum port_state state = !port->link_up             ? PORT_NO_LINK
	                        : port->neighbour.resolved ? PORT_READY
	                                                   : PORT_NO_GATEWAY;

	if (state == status->state &&
	    memcmp(&status->gateway, &port->neighbour.gateway_mac, MAC_BYTES) == 0)
		return;
	if (state == PORT_READY && status->state != PORT_READY)
		log_info("port %s: up, with gateway %s", port->device.config->device,
		         address_text(port->neighbour.gateway, gateway));
	status->state = state;
	status->own = port->neighbour.mac;
	status->gateway = port->neighbour.gateway_mac;
	status->changed = true;
}

struct port_status port_poll(struct port *port, uint64_t now_ns)
{
	for (unsigned i = 0; i < port->n_inlets; i++)
		answer_neighbours(port, port->inlets[i]);
	for (unsigned i = 0; i < port->n_outlets; i++)
		if (outlet_take_dropped(port->outlets[i]))
			note_drop(port, "it could not send a frame");
	if (now_ns >= port->inspect_ns || jammed_outlets(port)) {
		port->inspect_ns = now_ns + INSPECT_INTERVAL_NS;
		inspect(port, now_ns);
		if (port->link_up)
			ask_neighbours(port, now_ns);
	}
	update_status(port);

	struct port_status status = port->status;

	port->status.changed = port->status.dropped = false;
	port->status.missed = 0;
	return status;
}
