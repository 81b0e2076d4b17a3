#include "cli/drill_lab/site.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "lab/netns/folder.h"
#include "lab/netns/namespace.h"

#define COUNTERS_PIPE "counters.pipe"
#define ROUTE_SIZE 1024
#define NUMBER_SIZE 16

static int build(const struct site *site, const char *topology, struct error *error)
{
	char owner[NUMBER_SIZE], mbps[NUMBER_SIZE], clear_after[NUMBER_SIZE];
	/* Three uplinks a leaf: one can be drained, and two flows still pass each other. */
	static const char *const own[] = {"--tiers=2", "--spines=3", "--parallel=1", "--rails=1"};
	const char *arguments[CREW_WORDS_MAX] = {"--owner",    owner,           "--link-mbps",
	                                         mbps,         "--clear-after", clear_after,
	                                         "--topology", topology};

	snprintf(owner, sizeof(owner), "%d", getpid());
	snprintf(mbps, sizeof(mbps), "%d", SITE_LINK_MBPS);
	snprintf(clear_after, sizeof(clear_after), "%d", SITE_CLEAR_AFTER_S);
	for (size_t i = 0; !topology && i < ARRAY_SIZE(own); i++)
		arguments[6 + i] = own[i];
	return crew_lab(&site->crew, "up", arguments, error);
}

static int configure(const struct site *site, int folder, json_t *steering, struct error *error)
{
	char path[PATH_MAX + sizeof(FOLDER_CONFIG)];

	snprintf(path, sizeof(path), "%s/" FOLDER_CONFIG, site->janitor.folder);

	json_t *config = document_load(path, TOPOLOGY_FILE_MAX_BYTES, error);

	if (!config)
		return -EIO;

	/* The lab's own link_gbps stays. */
	bool failed = json_object_update_missing(json_object_get(config, "steering"), steering) ||
	              json_object_set_new(config, "counters",
	                                  json_pack("{s[{ss}]}", "gnmi", "pipe", COUNTERS_PIPE));

	failed = failed || unlinkat(folder, FOLDER_CONFIG, 0);

	int status = failed ? error_set(error, EIO, "cannot rewrite %s: %m", path)
	                    : folder_write(folder, FOLDER_CONFIG, config, error);

	json_decref(config);
	return status;
}

/* An open lab would hold up the hook, so only its fabric is kept. */
static int take_over(struct site *site, json_t *steering, struct error *error)
{
	struct lab lab;
	int status = lab_open(&lab, site->janitor.folder, error);

	if (!status)
		status = configure(site, lab.folder, steering, error);
	if (!status && lab.fabric->n_servers > 1)
		status = error_set(error, EINVAL,
		                   "the drill runs one probe server; leave the others out of the "
		                   "topology");
	site->fabric = lab.fabric;
	lab.fabric = NULL;
	lab_close(&lab);
	return status;
}

static int start_services(struct site *site, struct error *error)
{
	char pipe[PATH_MAX + sizeof(COUNTERS_PIPE)];

	snprintf(pipe, sizeof(pipe), "%s/" COUNTERS_PIPE, site->janitor.folder);
	site->crew.server = site->fabric->topology->nodes[site->fabric->probe_server].name;
	site->line = api_line_new(&(struct http_peer){.url = "http://127.0.0.1:9470"});
	if (!site->line)
		return error_set(error, ENOMEM, "out of memory");
	for (unsigned member = 0; member < CREW_MEMBERS; member++)
		if (crew_start(&site->crew, member, error))
			return -EIO;
	site->agent = agent_start(site->fabric, pipe, error);
	return site->agent ? 0 : -EIO;
}

int site_open(struct site *site, const char *topology, json_t *steering, struct error *error)
{
	*site = (struct site){.home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC)};
	if (site->home < 0)
		return error_set(error, EIO, "/proc/self/ns/net: %m");

	bool failed = janitor_start(&site->janitor, error) ||
	              crew_init(&site->crew, site->janitor.folder, error) ||
	              build(site, topology, error) || take_over(site, steering, error) ||
	              start_services(site, error);

	return failed ? -EIO : 0;
}

void site_close(struct site *site)
{
	agent_stop(site->agent);
	api_line_free(site->line);
	crew_fini(&site->crew);
	netns_fabric_free(site->fabric);
	janitor_finish(&site->janitor);
	if (site->home >= 0)
		close(site->home);
}

/* The API is on the probe server's loopback. We do not stay there, or the lab's end would be ours.
 */
static json_t *get(struct site *site, const char *route)
{
	struct error error;
	json_t *answer = NULL;

	if (namespace_enter(site->fabric->namespaces[site->fabric->probe_server], &error))
		return NULL;

	long status = api_line_get(site->line, route, &answer, &error);

	if (namespace_enter(site->home, &error) == 0 && status == 200)
		return answer;
	json_decref(answer);
	return NULL;
}

json_t *site_ask(struct site *site, const char *route, const char *value)
{
	char *escaped = curl_easy_escape(NULL, value ? value : "", 0);
	char whole[ROUTE_SIZE];

	if (!escaped)
		return NULL;
	snprintf(whole, sizeof(whole), "%s%s", route, escaped);
	curl_free(escaped);
	return get(site, whole);
}
