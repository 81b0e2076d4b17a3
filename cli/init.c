/* faultline init: writes a first configuration, and only one that loads. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/first_config.h"
#include "common/base/text.h"
#include "common/service/config.h"

#define SYSTEM_FOLDER "/etc/faultline"
#define SYSTEM_STATE_DIR "/var/lib/faultline"
#define BESIDE_SIZE (PATH_MAX + 32)

struct places {
	const char *config;
	char folder[PATH_MAX], topology[PATH_MAX]; /* both absolute */
};

static int find_places(const struct invocation *invocation, struct places *places,
                       struct error *error)
{
	const char *config = command_value(invocation, "config");
	const char *topology = command_value(invocation, "topology");
	char path[BESIDE_SIZE], name[BESIDE_SIZE];

	places->config = config ? config : CONFIG_DEFAULT_PATH;
	snprintf(path, sizeof(path), "%s", places->config);
	if (!realpath(dirname(path), places->folder))
		return error_set(error, EINVAL,
		                 "cannot use the folder of %s: %s; make it, or give -c FILE",
		                 places->config, strerror(errno));
	snprintf(path, sizeof(path), "%s/topology.json", places->folder);
	topology = topology ? topology : path;
	if (access(topology, R_OK))
		return error_set(
			error, EINVAL,
			"cannot read %s: %s; write it with `faultline topology import`, or give "
			"--topology FILE",
			topology, strerror(errno));
	/* Only the folder is resolved: a link to the current topology must stay one. */
	snprintf(name, sizeof(name), "%s", topology);
	if (!realpath(dirname(name), places->topology))
		return error_set(error, EINVAL, "cannot read %s: %s", topology, strerror(errno));
	text_append(places->topology, PATH_MAX, "/%s",
	            strrchr(topology, '/') ? strrchr(topology, '/') + 1 : topology);
	return 0;
}

static bool is_below(const char *path, const char *folder)
{
	return strncmp(path, folder, strlen(folder)) == 0 && path[strlen(folder)] == '/';
}

static json_t *start_config(const struct places *places, json_t *notes)
{
	const char *topology = places->topology;
	bool for_units = strcmp(places->folder, SYSTEM_FOLDER) == 0;

	if (is_below(topology, places->folder))
		topology += strlen(places->folder) + 1;
	else if (for_units)
		json_array_append_new(
			notes, json_string("The units see neither /home, /root nor /tmp. "
		                           "The topology is best kept in " SYSTEM_FOLDER "."));
	return json_pack("{ss ss s{ss}}", "topology", topology, "state_dir",
	                 for_units ? SYSTEM_STATE_DIR : "state", "api", "listen", "127.0.0.1:9470");
}

static int cannot_write(const char *path, struct error *error)
{
	return error_set(error, EIO, "cannot write %s: %s", path, strerror(errno));
}

/* Loads the draft as the services would. */
static int check_draft(const char *draft, struct error *error)
{
	struct config *config = config_load(draft, error);
	struct error cause;

	if (config) {
		config_free(config);
		return 0;
	}
	cause = *error;
	return error_set(error, EINVAL, "nothing was written, since it would be invalid: %s",
	                 cause.text + (strncmp(cause.text, draft, strlen(draft)) == 0
	                                       ? strlen(draft) + 2
	                                       : 0));
}

static int put_in_place(const char *draft, const char *path, bool force, json_t *notes,
                        struct error *error)
{
	char old[BESIDE_SIZE];

	if (link(draft, path) == 0)
		return 0;
	if (errno != EEXIST)
		return cannot_write(path, error);
	if (!force)
		return error_set(error, EINVAL,
		                 "%s exists already; --force replaces it and keeps a copy", path);
	for (unsigned n = 1;; n++) {
		snprintf(old, sizeof(old), "%s.~%u~", path, n);
		if (link(path, old) == 0)
			break;
		if (errno != EEXIST)
			return cannot_write(old, error);
	}
	json_array_append_new(notes, json_sprintf("The former one is %s.", old));
	return rename(draft, path) ? cannot_write(path, error) : 0;
}

/* The file holds no secret, and the services' user must read it whatever the umask. */
static int save(const struct places *places, const json_t *config, bool force, json_t *notes,
                struct error *error)
{
	char draft[BESIDE_SIZE];

	snprintf(draft, sizeof(draft), "%s/.faultline-XXXXXX", places->folder);

	int fd = mkstemp(draft), status = 0;

	if (fd < 0)
		return cannot_write(places->config, error);
	if (json_dumpfd(config, fd, JSON_INDENT(2)) || write(fd, "\n", 1) != 1 ||
	    fchmod(fd, 0644) || fsync(fd))
		status = cannot_write(places->config, error);
	close(fd);
	if (status == 0)
		status = check_draft(draft, error);
	if (status == 0)
		status = put_in_place(draft, places->config, force, notes, error);
	unlink(draft);
	return status;
}

static int write_config(const struct invocation *invocation, const struct places *places,
                        json_t *notes, struct error *error)
{
	struct first_wishes wishes = {.server = command_value(invocation, "server"),
	                              .brokers = command_value(invocation, "kafka"),
	                              .gateways = command_value(invocation, "gateways"),
	                              .bounce_source = command_value(invocation, "bounce-source"),
	                              .dscps = command_value(invocation, "dscp")};

	if (command_uint(invocation, "mtu", 256, 9216, &wishes.mtu, error))
		return -EINVAL;

	struct topology *topology = topology_load(places->topology, ADDRESSES_REQUIRED, error);

	if (!topology)
		return -EINVAL;

	json_t *config = start_config(places, notes);
	int status = config ? first_config_draft(topology, &wishes, config, notes, error)
	                    : error_set(error, EINVAL, "the topology's path is not valid UTF-8");

	topology_free(topology);
	if (status == 0)
		status = save(places, config, command_value(invocation, "force"), notes, error);
	json_decref(config);
	return status;
}

static enum exit_status run(const struct invocation *invocation)
{
	json_t *notes = json_array();
	struct places places;
	struct error error;
	int status = find_places(invocation, &places, &error);

	if (status == 0)
		status = write_config(invocation, &places, notes, &error);
	if (status == 0) {
		printf("Wrote %s.\n", places.config);
		for (size_t i = 0; i < json_array_size(notes); i++)
			puts(json_string_value(json_array_get(notes, i)));
		puts("Correct whatever is wrong there. Then `faultline switch-config` prints the "
		     "switches' part.");
	}
	json_decref(notes);
	return status ? command_fail(status == -EINVAL ? EXIT_USAGE : EXIT_FAILED, "%s", error.text)
	              : EXIT_DONE;
}

static const struct command_option options[] = {
	{"config", 'c', "FILE", "The file to write (default " CONFIG_DEFAULT_PATH ")"},
	{"topology", 0, "FILE", "The topology (default: topology.json beside that file)"},
	{"gateways", 0, "ADDRESS,...",
         "The prober's and the collector's, plane by plane (default: each subnet's .1)"},
	{"dscp", 0, "N,...", "The classes of your jobs (default 26)"},
	{"mtu", 0, "BYTES", "The fabric's MTU (default 1500)"},
	{"bounce-source", 0, "ADDRESS",
         "An unused address, if prober and collector differ in IP version"},
	{"server", 0, "NAME", "Use only this one of the topology's probe servers"},
	{"kafka", 0, "BROKERS", "Kafka's bootstrap.servers, which several probe servers need"},
	{"force", 0, NULL, "Replace the file, and keep the old one as FILE.~1~"},
	{0}};

const struct command init_command = {
	.name = "init",
	.summary = "Write a first configuration from a topology",
	.details =
		"On each plane, the probe server's first NIC sends the probes and its second "
		"takes\n"
		"the copies, unless the first is named like \"mirror0\". It says what it guessed.",
	.options = options,
	.run = run,
};
