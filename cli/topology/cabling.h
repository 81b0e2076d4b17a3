/* A census reconciled: one name for each device and port, and one cable on each port. */
#pragma once

#include "cli/topology/census.h"
#include "cli/topology/names.h"

struct port {
	const char *name;
	const char *alias, *inner_name, *lag, *parent; /* or NULL */
	const char *addresses[FAMILIES];
	uint32_t device;
	uint32_t cable, index, rail; /* or NONE */
	enum use use;
	enum port_sense sense;
	bool vague;     /* no file gave it a name for certain */
	bool described; /* a file lists it, with or without a cable */
};

struct cable {
	uint32_t ports[2];
	struct origin origin;
	enum use use;
	bool seen[2]; /* by LLDP at that end */
};

/* What the cabling makes of a device of the census. */
struct unit {
	uint32_t first_port, n_ports; /* in port_order */
	uint32_t n_cables;
	const char *role, *address; /* or NULL */
	bool present, is_switch, management;
};

struct cabling {
	struct census *census;
	struct port *ports;
	struct cable *cables;
	struct unit *units;
	uint32_t *unit_order; /* those present, by name */
	uint32_t *port_order; /* by device, then in rail order */
	uint32_t n_ports, n_cables, n_present;
	struct intmap by_name, by_alias;
	enum family family; /* FAMILIES until chosen */
};

/*
 * Runs every step below, with all files. Failures are the census's, which must outlive the cabling.
 * Set only `census` and `family` beforehand. cabling_fini() is due either way.
 */
void cabling_build(struct cabling *cabling);
void cabling_fini(struct cabling *cabling);

/* Settles the names of devices and ports, and what is known of each. */
void cabling_name(struct cabling *cabling);
/* Replaces the cables with those that a range of files claims. */
void cabling_connect(struct cabling *cabling, uint32_t first_file, uint32_t end_file);
/* Tells switches from hosts, and the fabric from what is not probed. */
void cabling_classify(struct cabling *cabling);
/* Gives switches and NICs their addresses, each to one. */
void cabling_address(struct cabling *cabling);

/* Writes a topology file. */
void cabling_write(const struct cabling *cabling, FILE *out);
/* The same as a value that the caller owns; NULL when out of memory. */
json_t *cabling_json(const struct cabling *cabling);

/* Whether a port's name is a stand-in that may mean the other port. */
bool cabling_may_be(const struct cabling *cabling, uint32_t vague, uint32_t port);
const char *cabling_port_text(const struct cabling *cabling, uint32_t id,
                              char text[PORT_TEXT_SIZE]);

static inline uint32_t cable_far_port(const struct cable *cable, uint32_t port)
{
	return cable->ports[cable->ports[0] == port];
}

/* NULL if the port has no cable. */
static inline struct port *cabling_peer(const struct cabling *cabling, const struct port *port)
{
	return port->cable == NONE ? NULL
	                           : &cabling->ports[cable_far_port(&cabling->cables[port->cable],
	                                                            port - cabling->ports)];
}

static inline struct port *cabling_port_of(const struct cabling *cabling, uint32_t device,
                                           uint32_t i)
{
	return &cabling->ports[cabling->port_order[cabling->units[device].first_port + i]];
}

/* Whether a host's port is a NIC, and not a bond or a name that only a table of details has. */
static inline bool port_is_nic(const struct port *port)
{
	return port->cable != NONE || port->described;
}
