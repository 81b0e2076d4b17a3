#include "lab/netns/lab.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lab/ipv6.h"
#include "lab/netns/containers.h"
#include "lab/netns/datapath.h"
#include "lab/netns/devices.h"
#include "lab/netns/folder.h"
#include "lab/netns/keeper.h"
#include "lab/netns/namespace.h"
#include "lab/netns/routing.h"
#include "lab/netns/shaping.h"

static int check_root(struct error *error)
{
	if (geteuid() == 0)
		return 0;
	return error_set(error, EPERM,
	                 "the lab needs root, for network namespaces and BPF; run it with sudo");
}

static int build(struct fabric *fabric, struct datapath *datapath, struct error *error)
{
	int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);

	if (home < 0)
		return error_set(error, EIO, "/proc/self/ns/net: %m");

	bool failed = devices_create(fabric, error) || lab_containers_create(fabric, error) ||
	              routing_install(fabric, NULL, error) || shaping_install(fabric, error) ||
	              datapath_install(fabric, datapath, error) || namespace_enter(home, error);

	close(home);
	return failed ? -EIO : 0;
}

/* It has its own copy of the topology, so that the user may edit the one that Faultline reads. */
static json_t *describe_state(const struct fabric *fabric, json_t *topology, uint32_t faults_id)
{
	json_t *namespaces = json_array();

	for (uint32_t node = 0; node < fabric_namespaces(fabric); node++)
		json_array_append_new(namespaces, json_integer(fabric->namespaces[node]));
	return json_pack("{si sI sb sb sb si si so sO}", FOLDER_STATE_KEY, 1, "faults",
	                 (json_int_t)faults_id, "sources", fabric->options.sources, "ipv6",
	                 fabric->options.ipv6, "ipv4_mirrors", fabric->options.ipv4_mirrors,
	                 "containers", fabric->options.containers, "link_mbps",
	                 fabric->options.link_mbps, "namespaces", namespaces, "topology", topology);
}

static int write_files(int folder, const struct fabric *fabric, const struct lab_request *request,
                       uint32_t faults_id, struct error *error)
{
	json_t *state = describe_state(fabric, request->topology, faults_id);
	json_t *config = lab_config(fabric, &request->settings);
	json_t *topology = json_deep_copy(request->topology);
	int status = 0;

	if (!state || !config || !topology ||
	    (fabric->options.ipv6 && !ipv6_renumber(topology, fabric->options.ipv4_mirrors)))
		status = error_set(error, ENOMEM, "out of memory");
	else if (folder_write(folder, FOLDER_STATE, state, error) ||
	         folder_write(folder, FOLDER_TOPOLOGY, topology, error) ||
	         folder_write(folder, FOLDER_CONFIG, config, error))
		status = -EIO;
	json_decref(state);
	json_decref(config);
	json_decref(topology);
	return status;
}

static int start(int folder, struct fabric *fabric, const struct lab_request *request, int owner,
                 struct error *error)
{
	struct datapath datapath = {.held = -1};

	if (keeper_find(folder))
		return error_set(error, EEXIST,
		                 "a lab is already up; run `faultline lab down` or choose another "
		                 "--dir");
	if (folder_check_free(folder, error))
		return -EINVAL;
	folder_clear(folder);

	bool failed = build(fabric, &datapath, error) ||
	              write_files(folder, fabric, request, datapath.faults_id, error) ||
	              keeper_start(&(struct keeper){fabric, folder, owner, datapath.held}, error);

	if (failed)
		folder_clear(folder);
	if (datapath.held >= 0)
		close(datapath.held);
	return failed ? -EIO : 0;
}

static int start_in(const char *path, struct fabric *fabric, const struct lab_request *request,
                    int owner, struct error *error)
{
	bool made = mkdir(path, 0755) == 0;

	if (!made && errno != EEXIST)
		return error_set(error, EINVAL, "cannot make %s: %m; choose another --dir", path);

	int folder = folder_open(path, error);

	if (folder < 0)
		return -EINVAL;

	int status = start(folder, fabric, request, owner, error);

	if (status)
		error_prefix(error, "%s", path);
	if (status && made)
		rmdir(path);
	close(folder);
	return status;
}

static int start_owned(const char *path, struct fabric *fabric, const struct lab_request *request,
                       struct error *error)
{
	int owner = request->owner ? pidfd_open(request->owner, 0) : -1;

	if (request->owner && owner < 0)
		return error_set(error, EINVAL, "--owner %d: %m", request->owner);

	int status = start_in(path, fabric, request, owner, error);

	if (owner >= 0)
		close(owner);
	return status;
}

int lab_up(const char *path, const struct lab_request *request, struct error *error)
{
	struct fabric *fabric = netns_fabric_new(request->topology, &request->fabric, error);
	int status = fabric ? check_root(error) : -EINVAL;

	if (status == 0)
		status = start_owned(path, fabric, request, error);
	netns_fabric_free(fabric);
	return status;
}

int lab_down(const char *path, struct error *error)
{
	if (check_root(error))
		return -EPERM;

	int folder = folder_open(path, error);

	if (folder < 0)
		return folder == -ENOENT ? 0 : folder;

	pid_t keeper = keeper_find(folder);
	int status = keeper ? keeper_stop(keeper, error) : 0;

	if (status == 0) {
		folder_clear(folder);
		rmdir(path); /* which stays if it holds anything else */
	}
	close(folder);
	return status;
}

static int attach(struct lab *lab, pid_t keeper, json_t *state, struct error *error)
{
	struct fabric_options options = {
		.sources = json_is_true(json_object_get(state, "sources")),
		.ipv6 = json_is_true(json_object_get(state, "ipv6")),
		.ipv4_mirrors = json_is_true(json_object_get(state, "ipv4_mirrors")),
		.containers = json_integer_value(json_object_get(state, "containers")),
		.link_mbps = json_integer_value(json_object_get(state, "link_mbps"))};
	const json_t *namespaces = json_object_get(state, "namespaces");
	char path[64];

	lab->fabric = netns_fabric_new(json_object_get(state, "topology"), &options, error);
	if (!lab->fabric)
		return -EIO;
	for (uint32_t node = 0; node < fabric_namespaces(lab->fabric); node++) {
		snprintf(path, sizeof(path), "/proc/%d/fd/%d", keeper,
		         (int)json_integer_value(json_array_get(namespaces, node)));
		lab->fabric->namespaces[node] = open(path, O_RDONLY | O_CLOEXEC);
		if (lab->fabric->namespaces[node] < 0)
			return error_set(error, EIO, "%s: %m", path);
	}
	lab->faults = bpf_map_get_fd_by_id(json_integer_value(json_object_get(state, "faults")));
	return lab->faults < 0 ? error_set(error, EIO, "cannot open the table of faults: %m") : 0;
}

int lab_open(struct lab *lab, const char *path, struct error *error)
{
	*lab = (struct lab){.folder = -1, .faults = -1};
	if (check_root(error))
		return -EPERM;
	lab->folder = folder_open(path, error);

	pid_t keeper = lab->folder < 0 ? 0 : keeper_find(lab->folder);

	if (!keeper)
		return error_set(error, ENOENT,
		                 "no lab is up in %s; run `faultline lab up`, or name its --dir",
		                 path);

	json_t *state = folder_read_state(lab->folder, error);
	int status = state ? attach(lab, keeper, state, error) : -EIO;

	if (status)
		error_prefix(error, "the lab in %s is damaged, so take it down and up again", path);
	json_decref(state);
	return status;
}

void lab_close(struct lab *lab)
{
	netns_fabric_free(lab->fabric);
	if (lab->faults >= 0)
		close(lab->faults);
	if (lab->folder >= 0)
		close(lab->folder);
}

int lab_enter(const struct lab *lab, const char *name, struct error *error)
{
	uint32_t node = topology_find_node(lab->fabric->topology, name);
	uint32_t container = lab_container_find(lab->fabric, name);

	if (container != NONE)
		node = lab->fabric->topology->n_nodes + container;
	if (node == NONE)
		return error_set(error, EINVAL,
		                 "the lab has no switch or host \"%s\"; its " FOLDER_TOPOLOGY
		                 " lists them",
		                 name);
	if (namespace_enter(lab->fabric->namespaces[node], error))
		return -EIO;
	/* /sys/class/net shows the namespace of whoever mounted it. */
	if (unshare(CLONE_NEWNS) || mount("none", "/", "none", MS_SLAVE | MS_REC, NULL) ||
	    mount("sysfs", "/sys", "sysfs", 0, NULL))
		return error_set(error, EIO, "cannot mount the /sys of %s: %m", name);
	return 0;
}
