#include "cli/drill_lab/agent.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/pkt_sched.h>
#include <linux/rtnetlink.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/service/clock.h"
#include "lab/netns/namespace.h"

#define PERIOD_NS (500 * NS_PER_MS)
#define DUMP_BYTES 32768
#define OCTETS_PATH "/interfaces/interface/state/counters/out-octets"

struct agent {
	const struct fabric *fabric;
	char path[PATH_MAX];
	int pipe; /* or -1 */
	pthread_t thread;
	atomic_bool stopping;
};

/* A line is shorter than PIPE_BUF, so a full pipe drops it whole. */
static void tell(const struct agent *agent, uint32_t link, uint64_t bytes)
{
	const struct topology *topology = agent->fabric->topology;
	json_t *event =
		json_pack("{ss sI s{ss ss} s{sI}}", "name", "drill", "timestamp",
	                  (json_int_t)clock_read_ns(CLOCK_REALTIME), "tags", "source",
	                  topology->nodes[topology->links[link].from].name, "interface_name",
	                  topology->links[link].port, "values", OCTETS_PATH, (json_int_t)bytes);
	char line[PIPE_BUF];
	size_t length = json_dumpb(event, line, sizeof(line), JSON_COMPACT);

	json_decref(event);
	if (!length || length >= sizeof(line))
		return;
	line[length] = '\n';
	if (write(agent->pipe, line, length + 1) < 0)
		return;
}

/* The link to another switch that an interface of this namespace sends, or NONE. */
static uint32_t link_of(const struct fabric *fabric, uint32_t id, unsigned interface)
{
	const struct node *node = &fabric->topology->nodes[id];
	char wanted[IFNAMSIZ], name[IFNAMSIZ];

	if (!if_indextoname(interface, wanted))
		return NONE;
	for (uint32_t link = node->first_link; link < node->first_link + node->n_links; link++)
		if (fabric->topology->links[link].nic == NONE &&
		    strcmp(fabric_interface(fabric, link, name), wanted) == 0)
			return link;
	return NONE;
}

static void read_qdisc(const struct agent *agent, uint32_t node, struct nlmsghdr *message)
{
	struct tcmsg *qdisc = NLMSG_DATA(message);
	int left = (int)TCA_PAYLOAD(message);
	struct tc_stats stats = {0};
	bool is_queue = false;

	for (struct rtattr *part = TCA_RTA(qdisc); RTA_OK(part, left);
	     part = RTA_NEXT(part, left)) {
		if (part->rta_type == TCA_KIND)
			is_queue = strcmp(RTA_DATA(part), "bfifo") == 0;
		if (part->rta_type == TCA_STATS)
			memcpy(&stats, RTA_DATA(part), MIN_OF(RTA_PAYLOAD(part), sizeof(stats)));
	}

	uint32_t link = is_queue ? link_of(agent->fabric, node, qdisc->tcm_ifindex) : NONE;

	if (link != NONE)
		tell(agent, link, stats.bytes);
}

/* Returns whether more is to come. */
static bool read_batch(const struct agent *agent, uint32_t node, int netlink)
{
	_Alignas(struct nlmsghdr) char batch[DUMP_BYTES];
	ssize_t left = recv(netlink, batch, sizeof(batch), 0);

	if (left <= 0)
		return false;
	for (struct nlmsghdr *message = (struct nlmsghdr *)batch; NLMSG_OK(message, left);
	     message = NLMSG_NEXT(message, left)) {
		if (message->nlmsg_type != RTM_NEWQDISC)
			return false;
		read_qdisc(agent, node, message);
	}
	return true;
}

static void poll_switch(const struct agent *agent, uint32_t node)
{
	struct {
		struct nlmsghdr header;
		struct tcmsg qdisc;
	} request = {.header = {.nlmsg_len = sizeof(request),
	                        .nlmsg_type = RTM_GETQDISC,
	                        .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP}};
	struct error error;

	if (namespace_enter(agent->fabric->namespaces[node], &error))
		return;

	int netlink = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);

	if (netlink < 0)
		return;
	if (send(netlink, &request, sizeof(request), 0) > 0)
		while (read_batch(agent, node, netlink))
			continue;
	close(netlink);
}

static void *run(void *context)
{
	struct agent *agent = context;
	sigset_t all;

	/* SIGPIPE above all, for the collector may go first. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	for (; !agent->stopping; clock_sleep_ns(PERIOD_NS)) {
		if (agent->pipe < 0)
			agent->pipe = open(agent->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
		for (uint32_t node = 0;
		     agent->pipe >= 0 && node < agent->fabric->topology->n_switches; node++)
			poll_switch(agent, node);
	}
	return NULL;
}

struct agent *agent_start(const struct fabric *fabric, const char *pipe, struct error *error)
{
	struct agent *agent = calloc(1, sizeof(*agent));

	if (agent) {
		agent->fabric = fabric;
		agent->pipe = -1;
		snprintf(agent->path, sizeof(agent->path), "%s", pipe);
		if (pthread_create(&agent->thread, NULL, run, agent) == 0)
			return agent;
	}
	free(agent);
	error_format(error, "cannot start the thread that reads the switches' counters");
	return NULL;
}

void agent_stop(struct agent *agent)
{
	if (!agent)
		return;
	agent->stopping = true;
	pthread_join(agent->thread, NULL);
	if (agent->pipe >= 0)
		close(agent->pipe);
	free(agent);
}
