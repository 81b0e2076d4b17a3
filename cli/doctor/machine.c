#include "cli/doctor/machine.h"

#include <ctype.h>
#include <glob.h>
#include <net/if.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/base/text.h"

#define HUGEPAGES "/sys/kernel/mm/hugepages/hugepages-"
#define PCI_DEVICES "/sys/bus/pci/devices/"
#define VENDOR_NVIDIA 0x15b3
#define CURE_SIZE 256

static unsigned long read_number(const char *folder, const char *name)
{
	char path[PATH_MAX] = "", text[32] = "";

	text_append(path, sizeof(path), "%s/%s", folder, name);

	FILE *file = fopen(path, "re");

	if (!file)
		return 0;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	return strtoul(text, NULL, 0);
}

/* The last part of a symbolic link's target, or "" if there is no link. */
static const char *read_link(const char *folder, const char *name, char target[PATH_MAX])
{
	char path[PATH_MAX] = "";

	text_append(path, sizeof(path), "%s/%s", folder, name);

	ssize_t length = readlink(path, target, PATH_MAX - 1);

	target[length > 0 ? length : 0] = '\0';
	return basename(target);
}

static void check_hugepages(struct checkup *checkup, bool running)
{
	unsigned long reserved_mib = 0, free_mib = 0;
	glob_t sizes = {0};

	glob(HUGEPAGES "*", 0, NULL, &sizes);
	for (size_t i = 0; i < sizes.gl_pathc; i++) {
		unsigned long kib = strtoul(sizes.gl_pathv[i] + strlen(HUGEPAGES), NULL, 10);

		reserved_mib += kib * read_number(sizes.gl_pathv[i], "nr_hugepages") / 1024;
		free_mib += kib * read_number(sizes.gl_pathv[i], "free_hugepages") / 1024;
	}
	globfree(&sizes);

	bool lacking = running ? !reserved_mib : !free_mib;

	checkup_note(
		checkup, STAGE_HUGEPAGES, lacking ? FINDING_WRONG : FINDING_OK,
		lacking ? "Reserve more with `sysctl vm.nr_hugepages=N`, where 512 make 1 GiB, "
			  "and keep that in /etc/sysctl.d"
			: NULL,
		"%lu MiB of hugepages are reserved for PCI ports, and %lu MiB are free",
		reserved_mib, free_mib);
}

/* VFIO opens a group only if no other device in it has a driver that does DMA. */
static void check_iommu(struct checkup *checkup, const char *folder)
{
	char target[PATH_MAX], pattern[PATH_MAX] = "";
	struct roll sharers = {0};
	glob_t group = {0};

	if (!*read_link(folder, "iommu_group", target)) {
		checkup_note(checkup, STAGE_IOMMU, FINDING_WRONG,
		             "Turn on VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on "
		             "iommu=pt",
		             "%s is in no IOMMU group", basename(folder));
		return;
	}
	text_append(pattern, sizeof(pattern), "%s/iommu_group/devices/*", folder);
	glob(pattern, 0, NULL, &group);
	for (size_t i = 0; i < group.gl_pathc; i++) {
		const char *name = basename(group.gl_pathv[i]);
		const char *driver = read_link(group.gl_pathv[i], "driver", target);

		if (strcmp(name, basename(folder)) != 0 && *driver &&
		    strcmp(driver, "vfio-pci") != 0 && strcmp(driver, "pcieport") != 0 &&
		    strcmp(driver, "pci-stub") != 0)
			roll_add(&sharers, "%s (%s)", name, driver);
	}
	globfree(&group);
	if (sharers.count)
		checkup_note(
			checkup, STAGE_IOMMU, FINDING_WRONG,
			"Bind those to vfio-pci too, or move the NIC to a slot with a group of "
			"its own",
			"%s shares its IOMMU group with %s", basename(folder), roll_text(&sharers));
}

static void check_pci_port(struct checkup *checkup, const struct port_config *port)
{
	char folder[PATH_MAX], target[PATH_MAX], cure[CURE_SIZE] = "";
	int length = (int)strcspn(port->device, ",");
	bool has_domain = length > (int)strlen("3b:00.0");

	snprintf(folder, sizeof(folder), PCI_DEVICES "%s%.*s", has_domain ? "" : "0000:", length,
	         port->device);
	for (char *at = folder; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (access(folder, F_OK) != 0) {
		checkup_note(checkup, STAGE_DRIVER, FINDING_WRONG,
		             "Set `port` to an address that `lspci -D` lists",
		             "There is no PCI device %s", basename(folder));
		return;
	}

	/* Those NICs are shared with their kernel driver, which also sets up their DMA. */
	bool bifurcated = read_number(folder, "vendor") == VENDOR_NVIDIA;
	const char *wanted = bifurcated ? "mlx5_core" : "vfio-pci";
	const char *driver = read_link(folder, "driver", target);

	if (!bifurcated)
		check_iommu(checkup, folder);
	if (strcmp(driver, wanted) == 0)
		return;
	text_append(cure, sizeof(cure),
	            "Run `driverctl set-override %s %s`, and give the units the drop-in %s.conf",
	            basename(folder), wanted, bifurcated ? "mlx5" : "vfio");
	checkup_note(checkup, STAGE_DRIVER, FINDING_WRONG, cure, "%s is bound to %s, not to %s",
	             basename(folder), *driver ? driver : "no driver", wanted);
}

static void check_interface(struct checkup *checkup, int control, const struct port_config *port)
{
	struct ifreq flags = {0}, mtu;
	char cure[CURE_SIZE] = "";

	text_append(flags.ifr_name, sizeof(flags.ifr_name), "%s", port->device);
	mtu = flags;
	if (ioctl(control, SIOCGIFFLAGS, &flags) || ioctl(control, SIOCGIFMTU, &mtu)) {
		checkup_note(
			checkup, STAGE_INTERFACE, FINDING_WRONG,
			"Set `port` to one that `ip link` lists, and run this on the probe server",
			"There is no interface %s", port->device);
	} else if (!(flags.ifr_flags & IFF_UP)) {
		text_append(cure, sizeof(cure), "Run `ip link set %s up`", port->device);
		checkup_note(checkup, STAGE_INTERFACE, FINDING_WRONG, cure, "%s is down",
		             port->device);
	} else if (!(flags.ifr_flags & IFF_RUNNING)) {
		checkup_note(checkup, STAGE_INTERFACE, FINDING_WRONG,
		             "Check its cable, and that the switch's port is enabled",
		             "%s has no carrier", port->device);
	} else if (port->sends && mtu.ifr_mtu < port->mtu) {
		text_append(cure, sizeof(cure), "Run `ip link set %s mtu %u`, or lower prober.mtu",
		            port->device, port->mtu);
		checkup_note(checkup, STAGE_INTERFACE, FINDING_WRONG, cure,
		             "%s has an MTU of %d, below the probes' %u", port->device, mtu.ifr_mtu,
		             port->mtu);
	}
}

static void conclude(struct checkup *checkup, enum stage stage, struct roll *ports,
                     const char *kind, const char *praise)
{
	if (ports->count)
		checkup_note(checkup, stage, FINDING_OK, NULL, "%s: %s", praise, roll_text(ports));
	else
		checkup_note(checkup, stage, FINDING_SKIPPED, NULL, "No port is %s", kind);
}

void machine_check(struct checkup *checkup, const struct config *config, bool running)
{
	int control = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	struct roll pci = {0}, kernel = {0};

	for (unsigned i = 0; i < 2 * config->n_planes; i++) {
		const struct port_config *port =
			&(i % 2 ? &config->collector : &config->prober)->ports[i / 2];

		if (port->kind == PORT_PCI) {
			roll_add(&pci, "%s", port->device);
			check_pci_port(checkup, port);
		} else if (port->kind == PORT_KERNEL) {
			roll_add(&kernel, "%s", port->device);
			check_interface(checkup, control, port);
		}
	}
	if (control >= 0)
		close(control);
	if (pci.count)
		check_hugepages(checkup, running);
	conclude(checkup, STAGE_HUGEPAGES, &pci, "a PCI device", "Enough");
	conclude(checkup, STAGE_IOMMU, &pci, "a PCI device", "Isolated, or in no need of it");
	conclude(checkup, STAGE_DRIVER, &pci, "a PCI device", "Bound as DPDK needs");
	conclude(checkup, STAGE_INTERFACE, &kernel, "a kernel interface", "Up");
}
