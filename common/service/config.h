/* The configuration file of all three services. docs/configuration.md describes its keys. */
#pragma once

#include <limits.h>

#include "common/model/plane.h"
#include "common/service/config_api.h"
#include "common/service/config_counters.h"
#include "common/service/config_notify.h"
#include "common/service/config_steering.h"
#include "common/service/endpoint.h"

#define CONFIG_DEFAULT_PATH "/etc/faultline/faultline.json"
#define CONFIG_FILE_MAX_BYTES (1U << 20)
#define CONFIG_EAL_ARGUMENTS_MAX 32
#define CONFIG_WORKERS_MAX 8
#define CONFIG_QUEUES_MAX 4 /* of a port, and so the prober's workers */
#define CONFIG_WORKER_CPUS_MAX (PLANES_MAX * (CONFIG_WORKERS_MAX + CONFIG_QUEUES_MAX))
#define CONFIG_LISTENERS_MAX 16

enum port_kind {
	PORT_KERNEL, /* an interface's name */
	PORT_PCI,    /* an address, perhaps followed by the driver's arguments */
	PORT_VIRTUAL /* a DPDK device string */
};

struct port_config {
	const char *device;
	enum port_kind kind;
	uint32_t address, gateway;
	uint16_t mtu;     /* the largest packet that it is to carry, in IP bytes */
	bool sends;       /* it sends packets that large, so a smaller MTU will not do */
	uint8_t n_queues; /* to transmit on if it sends, else to receive on; 0 for one */
	uint32_t n_buffers, buffer_bytes; /* 0 for the default; a replay holds all its frames */
};

/* The prober's or the collector's process. */
struct dpdk_config {
	struct port_config ports[PLANES_MAX];
	uint32_t cpu;       /* NONE leaves it to the scheduler */
	unsigned n_workers; /* for each plane */
	uint32_t worker_cpus[CONFIG_WORKER_CPUS_MAX];
	unsigned n_worker_cpus;
	const char *eal[CONFIG_EAL_ARGUMENTS_MAX];
	unsigned n_eal;
};

struct telemetry_config {
	struct endpoint listeners[CONFIG_LISTENERS_MAX];
	unsigned n_listeners;
	uint32_t buffer_bytes; /* of each socket */
	uint32_t max_flows;
	uint64_t interval_ns, idle_ns;
	uint32_t cpu;           /* of the ingest thread; NONE leaves it to the scheduler */
	uint64_t trimmed_dscps; /* a bit for each */
	uint16_t uet_port, csig_compact_type, csig_wide_type;
	uint8_t uet_protocol;
};

/* Never changes once loaded, so any thread may read it. */
struct config {
	struct topology *topology;
	char state_dir[PATH_MAX];
	/* Those of this process: a probe server's own, or for the localizer the whole fleet. */
	unsigned n_planes;
	struct plane planes[FLEET_MAX];
	/* Those of all the "servers", one server after the other; none without that key. */
	unsigned n_fleet;
	struct plane fleet[FLEET_MAX];
	uint32_t server; /* the host among them that this process runs on, or 0 */
	struct dpdk_config prober, collector;
	struct api_config api;
	struct notify_config notify;
	struct telemetry_config telemetry;
	struct counters_config counters;
	struct policy steering;
	uint64_t clear_after_ns;
	uint64_t history_keep_ns, history_max_bytes;
	json_t *kafka_properties; /* an object of strings; NULL without Kafka */
	json_t *document;         /* owns the strings above */
};

/* Loads the file and its topology. NULL with the file, the place and the cure in *error. */
struct config *config_load(const char *path, struct error *error);
/*
 * Likewise for the prober or the collector. If the file has "servers", the name chooses one, and
 * NULL stands for this machine's.
 */
struct config *config_load_server(const char *path, const char *name, struct error *error);
/* Accepts NULL. */
void config_free(struct config *config);

/* Reads only "api", for commands that query a running system. Returns 0 or -EINVAL. */
int config_load_api(const char *path, struct api_config *api, struct error *error);
