/* Setting up an Ethernet device of DPDK. Only common/port uses it. */
#pragma once

#include "common/port/interface.h"
#include "common/service/config.h"

/* No receive ring that is set up here holds more. */
#define DEVICE_RING_FRAMES 4096

struct device {
	const struct port_config *config;
	unsigned number; /* among this process's devices */
	struct rte_mempool *pool;
	struct rte_device *handle; /* NULL while it is closed */
	uint16_t id;
	struct mac mac;
	uint64_t stamp_flag; /* of a buffer with a receive timestamp; 0 if they are not in use */
	int stamp_offset;
	struct interface interface; /* index is 0 unless the driver works through one */
};

/* What its buffers take. */
size_t device_memory_mib(const struct port_config *config);

/* Starts a zeroed device whose config and number are set, or a closed one. 0 or -errno. */
int device_open(struct device *device, struct error *error);
/* Keeps the pool, so that buffers stay valid until it is opened again. */
void device_close(struct device *device);
/* Closes it for good. */
void device_fini(struct device *device);

/* The smallest MTU that it can work with. */
static inline unsigned device_mtu_needed(const struct device *device)
{
	return device->config->sends ? device->config->mtu : 0;
}

static inline unsigned device_queues(const struct port_config *config)
{
	return config->n_queues ? config->n_queues : 1;
}

/* A port has several queues only in the direction of its work. */
static inline unsigned device_inlets(const struct port_config *config)
{
	return config->sends ? 1 : device_queues(config);
}

static inline unsigned device_outlets(const struct port_config *config)
{
	return config->sends ? device_queues(config) : 1;
}
