#include "cli/doctor/running.h"

#include <string.h>

#include "cli/client.h"
#include "common/base/address.h"
#include "common/base/moment.h"
#include "common/base/units.h"
#include "common/bus/kafka.h"

#define CURE_START                                                                        \
	"Run `systemctl start faultline.target`. If it does not stay up, `journalctl -u " \
	"'faultline-*'` says why"
#define CURE_ACCESS \
	"Mend the error printed above, such as a wrong token or an untrusted certificate"
#define KAFKA_TIMEOUT_MS 5000
#define KAFKA_PATIENCE_S 5
#define TIME_ERROR_MAX_NS NS_PER_S

/* The gateway's address if the service runs on this machine. */
static const char *name_gateway(const struct config *config, const json_t *service,
                                char text[ADDRESS_TEXT_SIZE])
{
	const struct dpdk_config *ports =
		member_is(service, "name", "prober") ? &config->prober : &config->collector;

	if (config->n_fleet &&
	    (!config->server ||
	     !member_is(service, "server", config->topology->nodes[config->server].name)))
		return "its gateway";
	for (unsigned i = 0; i < config->n_planes; i++)
		if (config->planes[i].number == member_count(service, "plane"))
			return address_text(ports->ports[i].gateway, text);
	return "its gateway";
}

struct troubles {
	struct roll down, overloaded, unlinked, unanswered;
};

static void examine_service(struct troubles *troubles, const struct config *config,
                            const json_t *service)
{
	char name[2 * NAME_MAX_BYTES], gateway[ADDRESS_TEXT_SIZE];
	const char *server = json_string_value(json_object_get(service, "server"));

	snprintf(name, sizeof(name), "the %s of plane %lld%s%s", member_text(service, "name"),
	         member_count(service, "plane"), server ? " on " : "", server ? server : "");
	if (!json_is_true(json_object_get(service, "up")))
		roll_add(&troubles->down, "%s", name);
	else if (member_is(service, "port", "no-link"))
		roll_add(&troubles->unlinked, "%s", name);
	else if (member_is(service, "port", "no-gateway"))
		roll_add(&troubles->unanswered, "%s from %s", name,
		         name_gateway(config, service, gateway));
	else if (member_count(json_object_get(service, "counters"), "shedding"))
		roll_add(&troubles->overloaded, "%s", name);
}

static void note_roll(struct checkup *checkup, enum stage stage, const char *text,
                      struct roll *roll, const char *cure)
{
	if (roll->count)
		checkup_note(checkup, stage, FINDING_WRONG, cure, "%s %s", text, roll_text(roll));
}

static void note_problem(struct checkup *checkup, const json_t *part, const char *text,
                         const char *cure)
{
	if (json_is_false(json_object_get(part, "ok")))
		checkup_note(checkup, STAGE_SERVICES, FINDING_WARNING, cure, "%s: %s", text,
		             member_text(part, "problem"));
}

void running_note_no_status(struct checkup *checkup, const struct config *config, bool silent)
{
	checkup_note(checkup, STAGE_SERVICES, FINDING_WRONG, silent ? CURE_START : CURE_ACCESS,
	             "The localizer gives no status at %s", config->api.url);
}

void running_check_services(struct checkup *checkup, const struct config *config,
                            const json_t *status)
{
	struct troubles troubles = {0};
	json_t *service;
	size_t i;

	json_array_foreach(json_object_get(status, "services"), i, service)
		examine_service(&troubles, config, service);
	note_roll(checkup, STAGE_SERVICES, "Nothing is heard from", &troubles.down, CURE_START);
	note_roll(checkup, STAGE_SERVICES, "Copies come too fast for", &troubles.overloaded,
	          "Give it a core of its own, raise collector.workers, or lower prober.rate");
	note_problem(checkup, json_object_get(status, "history"), "History is degraded",
	             "Mend the disk of state_dir; detection goes on");
	note_problem(checkup, json_object_get(status, "reload"), "The last reload was refused",
	             "Mend the files, and reload again");
	checkup_note(checkup, STAGE_SERVICES, FINDING_OK, NULL, "All report to the localizer");
	note_roll(checkup, STAGE_GATEWAY, "There is no link for", &troubles.unlinked,
	          "Check the port's cable, and that the switch's port is enabled");
	note_roll(checkup, STAGE_GATEWAY, "No answer to ARP or neighbour discovery reaches",
	          &troubles.unanswered,
	          "Set `gateway` to the switch's address on that cable, whose port must be routed "
	          "and untagged");
	if (!troubles.down.count)
		checkup_note(checkup, STAGE_GATEWAY, FINDING_OK, NULL,
		             "Each port's gateway answers");
}

void running_check_hosts(struct checkup *checkup, const json_t *status)
{
	json_t *nics = json_object_get(status, "nics"), *group, *name;
	size_t i, j;

	json_array_foreach(json_object_get(nics, "unseen"), i, group) {
		struct roll roll = {0};

		json_array_foreach(json_object_get(group, "nics"), j, name)
			roll_add(&roll, "%s", json_is_string(name) ? json_string_value(name) : "-");
		roll.count = member_count(group, "count");
		checkup_note(checkup, STAGE_HOSTS,
		             member_is(group, "cause", "replies-elsewhere") ? FINDING_WARNING
		                                                            : FINDING_WRONG,
		             member_text(group, "cure"), "%s: %s", member_text(group, "reason"),
		             roll_text(&roll));
	}
	checkup_note(checkup, STAGE_HOSTS, FINDING_OK, NULL, "All %lld NICs answer",
	             member_count(nics, "total"));
}

void running_check_time(struct checkup *checkup, const json_t *status, uint64_t asked_ns,
                        uint64_t answered_ns)
{
	uint64_t theirs_ns;

	if (!moment_scan(member_text(status, "time"), MOMENT_UTC, &theirs_ns))
		return;

	uint64_t error_ns =
		MAX_OF(elapsed_ns(asked_ns, theirs_ns), elapsed_ns(theirs_ns, answered_ns));

	/* The status tells the time of a copy of the state, which may be a few seconds old. */
	if (error_ns > (theirs_ns < asked_ns ? 10 : 1) * TIME_ERROR_MAX_NS)
		checkup_note(checkup, STAGE_CLOCKS, FINDING_WRONG,
		             "Run NTP on both, so that faults line up with the logs of jobs",
		             "The localizer's clock is %.0f s %s this machine's",
		             (double)error_ns / NS_PER_S,
		             theirs_ns < asked_ns ? "behind" : "ahead of");
}

void running_check_kafka(struct checkup *checkup, const struct config *config, const json_t *status)
{
	const json_t *services = json_object_get(status, "services");
	const json_t *localizer = json_array_get(services, json_array_size(services) - 1);
	long long silent_s =
		member_count(json_object_get(localizer, "counters"), "kafka_silent_seconds");
	struct error error;

	if (!config->kafka_properties) {
		checkup_note(checkup, STAGE_KAFKA, FINDING_SKIPPED, NULL, "It is not configured");
		return;
	}

	int brokers = kafka_reach(config->kafka_properties, KAFKA_TIMEOUT_MS, &error);

	if (brokers < 0)
		checkup_note(checkup, STAGE_KAFKA, FINDING_WRONG,
		             "Check the brokers, and bootstrap.servers, TLS and SASL in "
		             "kafka.properties. Faults wait in the history meanwhile",
		             "No broker answers: %s", error.text);
	else if (silent_s >= KAFKA_PATIENCE_S)
		checkup_note(checkup, STAGE_KAFKA, FINDING_WRONG,
		             "See its log; a change to kafka.properties takes a restart",
		             "Brokers answer here, but none has answered the localizer for %lld s",
		             silent_s);
	checkup_note(checkup, STAGE_KAFKA, FINDING_OK, NULL, "A cluster of %d answers", brokers);
}

static bool any_switch_decapsulates(const struct topology *topology)
{
	for (uint32_t i = 0; i < topology->n_switches; i++)
		if (topology->nodes[i].decap)
			return true;
	return false;
}

void running_list_feeds(struct checkup *checkup, const struct config *config, const json_t *status)
{
	const json_t *telemetry = json_object_get(json_object_get(status, "telemetry"), "counters");
	const struct {
		bool present;
		const char *feed, *disables, *cure;
	} feeds[] = {
		{any_switch_decapsulates(config->topology), "Decapsulation",
	         "Probing links off the ways between the prober and the hosts, bounces, and naming "
	         "corruption",
	         "Let the switches end IP-in-IP, and set \"decap\": true"},
		/* Not observations, which include the ICMP errors that probes cause. */
		{member_count(telemetry, "records_received"), "Flow telemetry",
	         "Flow records, inferred jobs, observed impact and training steps",
	         "`faultline switch-config --feeds sflow,roce`"},
		{member_count(json_object_get(status, "port_counters"), "readings"),
	         "Port counters",
	         "Telling congestion and PFC storms from damage, and warning of decaying links",
	         "`faultline switch-config --feeds sflow`, or --gnmic"},
		{member_count(json_object_get(status, "focus"), "total_jobs"), "Running jobs",
	         "The jobs, ranks and cost of a fault, and probing their paths harder",
	         "`faultline job add`, or the Slurm prolog"},
		{config->planes[0].shadow_dscp, "Shadow probes",
	         "The very path of a flow in `faultline trace`", "Set prober.shadow_dscp"},
		{config->kafka_properties, "Kafka", "The topics, and several probe servers",
	         "Set kafka.properties"},
		{json_array_size(json_object_get(status, "notifiers")), "Notifiers",
	         "Paging, unless Prometheus does it", "Set notifiers"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(feeds); i++)
		if (!feeds[i].present)
			checkup_lack(checkup, feeds[i].feed, feeds[i].disables, feeds[i].cure);
}
