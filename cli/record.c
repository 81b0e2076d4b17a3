/* `faultline record`. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/recording/preface.h"
#include "cli/recording/writer.h"
#include "common/bus/tap_reader.h"
#include "common/service/clock.h"
#include "common/service/config_values.h"
#include "localizer/locate/lore.h"
#include "localizer/report/fault_report.h"
#include "localizer/report/fault_sketch.h"

#define SECONDS_MAX 3600
#define MIB_MAX 65536

struct session {
	const char *path;
	uint32_t seconds, mib;
	struct config *config;
	json_t *topology;
	struct tap_reader *taps;
	struct preface preface;
	struct reporter reporter;
	struct recording_writer writer;
	uint64_t latest_ns, frames;
};

static volatile sig_atomic_t interrupted;

static void interrupt(int number)
{
	interrupted = number;
}

static int load_files(struct session *session, const struct invocation *invocation,
                      struct error *error)
{
	const char *path = command_value(invocation, "config");
	char topology[PATH_MAX] = "";

	path = path ? path : CONFIG_DEFAULT_PATH;
	session->config = config_load_server(path, command_value(invocation, "server"), error);
	if (!session->config)
		return -EINVAL;

	struct field root = field_root(session->config->document, error);

	config_read_path(&root, "topology", path, topology);
	session->topology = document_load(topology, TOPOLOGY_FILE_MAX_BYTES, error);
	return session->topology ? 0 : -EINVAL;
}

/* The localizer comes first, so that what it knows is on the tape before the first probe. */
static int attach(struct session *session, struct error *error)
{
	const struct config *config = session->config;
	struct error absence = {"the localizer serves several probe servers"};

	session->taps = tap_reader_new();
	if (!session->taps)
		return error_set(error, ENOMEM, "out of memory");
	session->preface.with_localizer =
		!config->server &&
		tap_reader_attach(session->taps, config, BUS_LOCALIZER_TAP, &absence) == 0;
	if (tap_reader_attach(session->taps, config, BUS_COLLECTOR_TAP, error))
		return -EIO;
	if (!session->preface.with_localizer)
		command_fail(EXIT_DONE,
		             "%s, so the recording lacks its open faults and its verdicts",
		             absence.text);
	session->latest_ns = session->preface.began_ns = clock_now_ns();
	session->preface.unix_offset_ns = (int64_t)clock_to_unix_ns(0);
	if (reporter_init(&session->reporter, config->topology, session->preface.unix_offset_ns))
		return error_set(error, ENOMEM, "out of memory");
	return 0;
}

static int keep_fault(struct session *session, const struct tape_entry *entry)
{
	struct fault_lore lore = *(const struct fault_lore *)tape_payload(entry);
	struct fault *fault = &lore.fault;

	fault->container.address = lore_address(fault->container.address, lore.bytes);

	json_t *json = json_pack("{so so}", "fault", report_fault(&session->reporter, fault, NULL),
	                         "sketch", fault_sketch(fault));
	char *text = json_dumps(json, REPORT_DUMP_FLAGS);
	struct tape_entry kept = {text ? strlen(text) : 0, entry->kind, .ns = entry->ns};
	int status = text ? recording_writer_add(&session->writer, kept, text) : -ENOMEM;

	free(text);
	json_decref(json);
	return status;
}

static int copy_entries(struct session *session, enum tape_ending *ending)
{
	uint64_t until_ns = session->preface.began_ns + session->seconds * NS_PER_S;
	int status = 0;

	while (!status && !*ending) {
		const struct tape_entry *entry = tap_reader_next(session->taps, until_ns, ending);

		if (!entry) {
			*ending = interrupted ? ENDED_SIGNAL : *ending;
			continue;
		}
		status = entry->kind == TAPE_OPEN_FAULT || entry->kind == TAPE_VERDICT
		                 ? keep_fault(session, entry)
		                 : recording_writer_add(&session->writer, *entry,
		                                        tape_payload(entry));
		session->frames += !status && entry->kind == TAPE_FRAME;
		session->latest_ns = MAX_OF(session->latest_ns, entry->ns);
	}
	if (status == -EFBIG)
		*ending = ENDED_BYTES;
	return *ending ? 0 : status;
}

static enum exit_status sum_up(const struct session *session, enum tape_ending ending)
{
	static const char *const reasons[TAPE_ENDINGS] = {
		[ENDED_BYTES] = "it reached --mib",
		[ENDED_OVERRUN] = "it fell behind; write to a faster disk, or to /dev/shm",
		[ENDED_OVERLOAD] = "the collector is overloaded, and detection comes first",
		[ENDED_HANGUP] = "a service stopped, or reloaded its topology and settings"};

	printf("Recorded %.1f s to %s: %llu frames, %.1f MiB\n",
	       (double)(session->latest_ns - session->preface.began_ns) / NS_PER_S, session->path,
	       (unsigned long long)session->frames, (double)session->writer.bytes / (1 << 20));
	if (!reasons[ending])
		return EXIT_DONE;
	return command_fail(ending == ENDED_BYTES || ending == ENDED_HANGUP ? EXIT_DONE
	                                                                    : EXIT_FAILED,
	                    "the recording is whole, but ended early: %s", reasons[ending]);
}

static enum exit_status write_file(struct session *session, FILE *file)
{
	json_t *preface =
		preface_write(&session->preface, session->config, json_incref(session->topology));
	int status = recording_writer_begin(&session->writer, file, preface,
	                                    (uint64_t)session->mib << 20);
	enum tape_ending ending = ENDED_NONE;

	json_decref(preface);
	if (!status)
		status = copy_entries(session, &ending);

	int ended = recording_writer_end(&session->writer, ending, session->latest_ns);

	if (status == -EFBIG) {
		unlink(session->path);
		return command_fail(EXIT_USAGE, "the topology alone exceeds %u MiB; raise --mib",
		                    session->mib);
	}
	if (status || ended)
		return command_fail(EXIT_FAILED, "%s: %s; what was written can be replayed",
		                    session->path, strerror(-(status ? status : ended)));
	return sum_up(session, ending);
}

/* Only its owner may read it, since copies can hold jobs' data. */
static enum exit_status record(struct session *session)
{
	struct error error;

	signal(SIGINT, interrupt);
	signal(SIGTERM, interrupt);
	signal(SIGHUP, interrupt);
	signal(SIGXFSZ, SIG_IGN);
	if (attach(session, &error))
		return command_fail(EXIT_FAILED, "%s", error.text);

	int descriptor = open(session->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");

	if (!file)
		return command_fail(EXIT_USAGE, "%s: %s; choose another name", session->path,
		                    strerror(errno));

	enum exit_status status = write_file(session, file);

	fclose(file);
	return status;
}

static enum exit_status run_record(const struct invocation *invocation)
{
	struct session session = {.path = invocation->operands[0], .seconds = 30, .mib = 1024};
	struct error error;
	bool invalid =
		command_uint(invocation, "seconds", 1, SECONDS_MAX, &session.seconds, &error) ||
		command_uint(invocation, "mib", 1, MIB_MAX, &session.mib, &error) ||
		load_files(&session, invocation, &error);
	enum exit_status status =
		invalid ? command_fail(EXIT_USAGE, "%s", error.text) : record(&session);

	reporter_fini(&session.reporter);
	tap_reader_free(session.taps);
	json_decref(session.topology);
	config_free(session.config);
	return status;
}

static const struct command_option options[] = {
	{"config", 'c', "FILE", "The services' configuration (default " CONFIG_DEFAULT_PATH ")"},
	{"server", 0, "NAME", "Which of several probe servers this machine is"},
	{"seconds", 0, "N", "Stop after this long (default 30)"},
	{"mib", 0, "N", "Stop at this size (default 1024)"},
	{0},
};

const struct command record_command = {
	.name = "record",
	.operands = "FILE",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Save a window of mirror copies and probe outcomes",
	.details =
		"Run it on the probe server, as root or as the services' user. FILE must be new.\n"
		"Ctrl-C ends it early and keeps what it has.",
	.options = options,
	.run = run_record,
};
