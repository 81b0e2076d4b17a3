#include "common/port/device.h"

#include <ctype.h>
#include <rte_dev.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/service/log.h"
#include "common/wire/neighbour.h"
#include <rte_ethdev.h>

#define TRANSMIT_RING_FRAMES 1024
#define PACKET_RING_FRAMES_MIN 128
#define PACKET_RING_BYTES_MAX (16u << 20)
#define POOL_CACHE_BUFFERS 256
#define BUFFER_STEP_BYTES 2048
#define FRAME_OVERHEAD_BYTES 128  /* Ethernet, tags, and af_packet's own header */
#define BUFFER_OVERHEAD_BYTES 512 /* the mbuf, its headroom and the pool's bookkeeping */

static uint32_t buffer_bytes(const struct port_config *config)
{
	if (config->buffer_bytes)
		return config->buffer_bytes;
	/* af_packet cuts longer frames short, which leaves all that a receiver reads. */
	if (config->kind == PORT_KERNEL && !config->sends)
		return BUFFER_STEP_BYTES;
	return RTE_ALIGN_CEIL(config->mtu + FRAME_OVERHEAD_BYTES, BUFFER_STEP_BYTES);
}

/* af_packet copies to and from rings of its own, so it holds no buffers. */
static uint32_t n_buffers(const struct port_config *config)
{
	if (config->n_buffers)
		return config->n_buffers;
	return device_inlets(config) *
	               (config->kind == PORT_KERNEL ? 1024 : 2 * DEVICE_RING_FRAMES) -
	       1 + (device_outlets(config) - 1) * 2 * TRANSMIT_RING_FRAMES;
}

/* Twice the sum, since without hugepages a buffer may be kept from crossing a page. */
size_t device_memory_mib(const struct port_config *config)
{
	return (2 * (size_t)n_buffers(config) * (buffer_bytes(config) + BUFFER_OVERHEAD_BYTES) >>
	        20) +
	       1;
}

static bool may_lock(size_t bytes)
{
	void *trial = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_LOCKED, -1, 0);

	return trial != MAP_FAILED && munmap(trial, bytes) == 0;
}

/* The driver locks both its rings in memory, so they shrink to what this process may lock. */
static int describe_af_packet(const struct device *device, char *text, size_t size,
                              struct error *error)
{
	size_t frame_bytes = buffer_bytes(device->config);
	size_t frames = DEVICE_RING_FRAMES;
	int status = interface_check(device->config->device, device_mtu_needed(device), error);

	if (status)
		return status;
	while (frames * frame_bytes > PACKET_RING_BYTES_MAX ||
	       !may_lock(2 * frames * frame_bytes * device_queues(device->config))) {
		frames /= 2;
		if (frames < PACKET_RING_FRAMES_MIN)
			return error_set(
				error, ENOMEM,
				"cannot lock its rings in memory; run with CAP_IPC_LOCK, or "
				"raise `ulimit -l` to 32768");
	}
	snprintf(text, size,
	         "net_af_packet_%u,iface=%s,framesz=%zu,blocksz=%zu,framecnt=%zu,qpairs=%u",
	         device->number, device->config->device, frame_bytes,
	         frame_bytes * (getpagesize() / BUFFER_STEP_BYTES), frames,
	         device_queues(device->config));
	return 0;
}

static int find(struct device *device, const char *description)
{
	char name[RTE_DEV_NAME_MAX_LEN];
	/* A PCI address may leave out its domain. */
	bool is_short = device->config->kind == PORT_PCI && description[2] == ':';

	snprintf(name, sizeof(name), "%s%.*s", is_short ? "0000:" : "",
	         (int)strcspn(description, ","), description);
	for (char *at = name; device->config->kind == PORT_PCI && *at; at++)
		*at = tolower(*at);
	return rte_eth_dev_get_port_by_name(name, &device->id);
}

/* PCI devices were probed when DPDK started. */
static int probe(struct device *device, struct error *error)
{
	const char *description = device->config->device;
	char af_packet[128];

	if (device->config->kind == PORT_PCI) {
		if (find(device, description) == 0)
			return 0;
		return error_set(
			error, ENODEV,
			"DPDK found no NIC there; install its librte-net package and, unless "
			"it is an NVIDIA NIC, bind it with `dpdk-devbind.py -b vfio-pci`");
	}
	if (device->config->kind == PORT_KERNEL) {
		int status = describe_af_packet(device, af_packet, sizeof(af_packet), error);

		if (status)
			return status;
		description = af_packet;
	}
	if (rte_dev_probe(description) == 0 && find(device, description) == 0)
		return 0;
	return error_set(error, ENODEV,
	                 "DPDK cannot open it; see its messages above, and check that the driver's "
	                 "librte-net package is installed");
}

/*
 * DPDK keeps a buffer from crossing a page, for the sake of DMA. Without hugepages each then starts
 * a page of its own, and a burst's buffers evict each other from the same few sets of the cache.
 */
static unsigned pool_flags(const struct port_config *config)
{
	bool may_dma = config->kind == PORT_PCI || strncmp(config->device, "net_af_xdp", 10) == 0 ||
	               rte_eal_has_hugepages();

	return may_dma ? 0 : RTE_MEMPOOL_F_NO_IOVA_CONTIG;
}

static int create_pool(struct device *device)
{
	const struct port_config *config = device->config;
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = RTE_PKTMBUF_HEADROOM +
	                                                                 buffer_bytes(config)};
	char name[RTE_MEMPOOL_NAMESIZE];

	snprintf(name, sizeof(name), "port%u", device->number);
	if (!device->pool)
		device->pool = rte_mempool_create(
			name, n_buffers(config),
			sizeof(struct rte_mbuf) + layout.mbuf_data_room_size, POOL_CACHE_BUFFERS,
			sizeof(layout), rte_pktmbuf_pool_init, &layout, rte_pktmbuf_init, NULL,
			config->kind == PORT_PCI ? rte_eth_dev_socket_id(device->id)
						 : SOCKET_ID_ANY,
			pool_flags(config));
	return device->pool ? 0 : -rte_errno;
}

/* Only the prober times arrivals, and stamps are of use only from a clock that can be read. */
static bool use_stamps(struct device *device, const struct rte_eth_dev_info *info)
{
	uint64_t ticks;

	device->stamp_flag = 0;
	return device->config->sends && info->rx_offload_capa & RTE_ETH_RX_OFFLOAD_TIMESTAMP &&
	       rte_eth_read_clock(device->id, &ticks) == 0 &&
	       rte_mbuf_dyn_rx_timestamp_register(&device->stamp_offset, &device->stamp_flag) == 0;
}

static int start_queues(struct device *device, const struct rte_eth_dev_info *info)
{
	uint16_t n_receive = DEVICE_RING_FRAMES, n_transmit = TRANSMIT_RING_FRAMES;
	unsigned n_inlets = device_inlets(device->config),
		 n_outlets = device_outlets(device->config);
	int socket = device->pool->socket_id;
	struct rte_eth_conf settings = {0};

	/* Virtual drivers refuse an MTU, and carry what fits their buffers. */
	if (device->config->kind == PORT_PCI)
		settings.rxmode.mtu = CLAMP(device->config->mtu, RTE_ETHER_MTU, info->max_mtu);

	if (use_stamps(device, info))
		settings.rxmode.offloads |= RTE_ETH_RX_OFFLOAD_TIMESTAMP;

	/* The addresses of a copy are those of its switch and the collector. */
	if (n_inlets > 1 && info->flow_type_rss_offloads & RTE_ETH_RSS_IP) {
		settings.rxmode.mq_mode = RTE_ETH_MQ_RX_RSS;
		settings.rx_adv_conf.rss_conf.rss_hf =
			info->flow_type_rss_offloads & RTE_ETH_RSS_IP;
	}

	int status = rte_eth_dev_configure(device->id, n_inlets, n_outlets, &settings);

	if (!status)
		status = rte_eth_dev_adjust_nb_rx_tx_desc(device->id, &n_receive, &n_transmit);
	for (unsigned i = 0; !status && i < n_inlets; i++)
		status = rte_eth_rx_queue_setup(device->id, i, n_receive, socket, NULL,
		                                device->pool);
	for (unsigned i = 0; !status && i < n_outlets; i++)
		status = rte_eth_tx_queue_setup(device->id, i, n_transmit, socket, NULL);
	return status ? status : rte_eth_dev_start(device->id);
}

static int check_limits(const struct device *device, const struct rte_eth_dev_info *info,
                        struct error *error)
{
	bool spreads =
		device->config->kind != PORT_PCI || info->flow_type_rss_offloads & RTE_ETH_RSS_IP;
	unsigned inlets_max = spreads ? info->max_rx_queues : 1;

	if (device_mtu_needed(device) > info->max_mtu)
		return error_set(error, EMSGSIZE,
		                 "an MTU of %u exceeds the driver's limit of %u; lower prober.mtu",
		                 device->config->mtu, info->max_mtu);
	if (device_outlets(device->config) > info->max_tx_queues)
		return error_set(error, ENOSPC,
		                 "its driver offers %u of the %u transmit queues needed; lower "
		                 "prober.workers",
		                 info->max_tx_queues, device_outlets(device->config));
	if (device_inlets(device->config) > inlets_max)
		return error_set(error, ENOSPC,
		                 "its driver can fill %u of the %u receive queues needed; lower "
		                 "collector.queues",
		                 inlets_max, device_inlets(device->config));
	return 0;
}

/* A NIC passes on no multicast unless asked. Virtual drivers have no filter to ask. */
static int hear_solicitations(struct device *device)
{
	struct mac group = neighbour_solicited_mac(device->config->address);
	struct rte_ether_addr listed;

	if (device->interface.index)
		return interface_join(&device->interface, &group);
	memcpy(listed.addr_bytes, group.bytes, MAC_BYTES);
	if (device->config->kind != PORT_PCI ||
	    rte_eth_dev_set_mc_addr_list(device->id, &listed, 1) == 0)
		return 0;
	return rte_eth_allmulticast_enable(device->id);
}

static int start(struct device *device, struct error *error)
{
	struct rte_eth_dev_info info;
	struct rte_ether_addr mac;
	int status = rte_eth_dev_info_get(device->id, &info);

	if (status)
		return error_set(error, EIO, "its driver does not answer: %s", strerror(-status));
	device->handle = info.device;
	status = check_limits(device, &info, error);
	if (status)
		return status;
	if (create_pool(device))
		return error_set(
			error, ENOMEM,
			"no memory for its buffers; free %zu MiB, as hugepages for a PCI port",
			device_memory_mib(device->config));
	status = start_queues(device, &info);
	if (!status)
		status = rte_eth_macaddr_get(device->id, &mac);
	if (!status && info.if_index && device->config->kind != PORT_PCI)
		status = interface_attach(&device->interface, info.if_index,
		                          device_inlets(device->config));
	if (!status && address_is_ipv6(device->config->address))
		status = hear_solicitations(device);
	if (status)
		return error_set(error, EIO, "cannot start it: %s; see DPDK's messages above",
		                 strerror(abs(status)));
	memcpy(device->mac.bytes, mac.addr_bytes, MAC_BYTES);
	return 0;
}

int device_open(struct device *device, struct error *error)
{
	int status = probe(device, error);

	if (!status)
		status = start(device, error);
	if (status) {
		error_prefix(error, "port %s", device->config->device);
		device_close(device);
	}
	return status;
}

void device_close(struct device *device)
{
	if (!device->handle)
		return;
	interface_detach(&device->interface);
	if (rte_eth_dev_stop(device->id) || rte_eth_dev_close(device->id) ||
	    rte_dev_remove(device->handle))
		log_warning("port %s: did not close cleanly", device->config->device);
	device->handle = NULL;
}

void device_fini(struct device *device)
{
	device_close(device);
	rte_mempool_free(device->pool);
	device->pool = NULL;
}
