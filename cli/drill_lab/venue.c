#include "cli/drill_lab/venue.h"

#include <errno.h>
#include <unistd.h>

#include "cli/drill_lab/site.h"
#include "common/service/config.h"

static json_t *read_steering(const char *config, struct error *error)
{
	json_t *file = config ? document_load(config, CONFIG_FILE_MAX_BYTES, error) : NULL;
	json_t *steering = json_incref(json_object_get(file, "steering"));

	if (config && !file)
		return NULL;
	json_decref(file);
	error_format(error, "out of memory");
	if (!config)
		return json_pack("{si si si}", "hold_down_s", 2, "prove_s", 2, "stale_s", 4);
	return steering ? steering : json_object();
}

int lab_venue_init(struct lab_venue *venue, const char *config, struct error *error)
{
	if (geteuid() != 0)
		return error_set(
			error, EPERM,
			"--lab needs root, for network namespaces and BPF; run it with sudo");
	venue->steering = read_steering(config, error);
	if (!venue->steering ||
	    json_object_update_new(venue->steering, json_pack("{ss ss}", "stage",
	                                                      venue->steers ? "apply" : "observe",
	                                                      "place_by", "route"))) {
		lab_venue_fini(venue);
		return -EINVAL;
	}
	return 0;
}

void lab_venue_fini(struct lab_venue *venue)
{
	json_decref(venue->steering);
	venue->steering = NULL;
}

static uint64_t duration_of(const struct lab_venue *venue, const char *key, uint64_t default_ns)
{
	const json_t *seconds = json_object_get(venue->steering, key);

	return seconds ? (uint64_t)(json_number_value(seconds) * NS_PER_S) : default_ns;
}

uint64_t lab_venue_recovery_ns(const struct lab_venue *venue)
{
	struct policy policy = policy_default();

	return SITE_CLEAR_AFTER_S * NS_PER_S + duration_of(venue, "prove_s", policy.prove_ns) +
	       4 * duration_of(venue, "hold_down_s", policy.hold_down_ns);
}
