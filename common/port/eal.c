#include "common/port/eal.h"

#include <errno.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_log.h>
#include <sched.h>

#include "common/base/text.h"
#include "common/port/device.h"
#include "common/service/log.h"

#define OWN_ARGUMENTS_MAX 12
#define BASE_MEMORY_MIB 16

struct arguments {
	char *values[OWN_ARGUMENTS_MAX + 2 * PLANES_MAX + CONFIG_EAL_ARGUMENTS_MAX];
	int count;
	char lcores[32], memory[24];
};

static void add(struct arguments *arguments, const char *value)
{
	arguments->values[arguments->count++] = (char *)value;
}

static void add_memory_and_devices(struct arguments *arguments, const struct dpdk_config *config,
                                   unsigned n_ports)
{
	size_t memory_mib = BASE_MEMORY_MIB;
	bool pci = false;

	for (unsigned i = 0; i < n_ports; i++) {
		memory_mib += device_memory_mib(&config->ports[i]);
		if (config->ports[i].kind == PORT_PCI) {
			pci = true;
			add(arguments, "-a");
			add(arguments, config->ports[i].device);
		}
	}
	if (pci) {
		add(arguments, "--in-memory");
		return;
	}
	snprintf(arguments->memory, sizeof(arguments->memory), "%zu", memory_mib);
	add(arguments, "--no-pci");
	add(arguments, "--no-shconf");
	add(arguments, "--no-huge");
	add(arguments, "-m");
	add(arguments, arguments->memory);
}

static void build_arguments(struct arguments *arguments, const struct dpdk_config *config,
                            unsigned n_ports)
{
	char line[1024] = "";

	snprintf(arguments->lcores, sizeof(arguments->lcores), "--lcores=0@%d", sched_getcpu());
	add(arguments, program_invocation_short_name);
	add(arguments, arguments->lcores);
	add(arguments, "--log-level=*:warning");
	add(arguments, "--no-telemetry");
	add_memory_and_devices(arguments, config, n_ports);
	for (unsigned i = 0; i < config->n_eal; i++)
		add(arguments, config->eal[i]);
	for (int i = 1; i < arguments->count; i++)
		text_append(line, sizeof(line), " %s", arguments->values[i]);
	log_info("starting DPDK with%s", line);
}

static ssize_t relay_log(void *cookie, const char *text, size_t bytes)
{
	(void)cookie;
	log_info("dpdk: %.*s", (int)(bytes - (bytes && text[bytes - 1] == '\n')), text);
	return bytes;
}

static int pin(uint32_t cpu, struct error *error)
{
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only))
		return error_set(error, ENODEV,
		                 "cpu: CPU %u is absent or closed to this service; choose another",
		                 cpu);
	return 0;
}

int eal_start(const struct dpdk_config *config, unsigned n_ports, struct error *error)
{
	struct arguments arguments = {0};
	cpu_set_t allowed;

	if (config->cpu != NONE && pin(config->cpu, error))
		return -ENODEV;

	bool restore = sched_getaffinity(0, sizeof(allowed), &allowed) == 0;

	build_arguments(&arguments, config, n_ports);
	rte_openlog_stream(fopencookie(NULL, "w", (cookie_io_functions_t){.write = relay_log}));
	if (rte_eal_init(arguments.count, arguments.values) < 0)
		return error_set(error, EIO, "DPDK cannot start: %s; %s", rte_strerror(rte_errno),
		                 arguments.memory[0] || rte_errno == EINVAL
		                         ? "see its messages above, and check \"eal\""
		                         : "a PCI port needs hugepages that this user may map, "
		                           "so reserve some with dpdk-hugepages.py --setup 1G");
	/* DPDK pins its caller, which would make services that started on one CPU share it. */
	if (restore)
		sched_setaffinity(0, sizeof(allowed), &allowed);
	return 0;
}

void eal_stop(void)
{
	rte_eal_cleanup();
}
