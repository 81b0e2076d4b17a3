#include "common/bus/kafka_conf.h"

#include <errno.h>
#include <string.h>
#include <syslog.h>

#include "common/service/log.h"

void kafka_conf_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
	(void)handle;
	if (level == LOG_DEBUG || strcmp(facility, "FAIL") != 0)
		log_info("kafka: %s", text);
}

int kafka_conf_apply(rd_kafka_conf_t *conf, json_t *properties, struct error *error)
{
	char problem[KAFKA_PROBLEM_BYTES];
	const char *name;
	json_t *value;

	json_object_foreach(properties, name, value) {
		if (rd_kafka_conf_set(conf, name, json_string_value(value), problem,
		                      sizeof(problem)) != RD_KAFKA_CONF_OK)
			return error_set(error, EINVAL, "%s; see librdkafka's CONFIGURATION.md",
			                 problem);
	}

	char brokers[2] = "";
	size_t size = sizeof(brokers);

	rd_kafka_conf_get(conf, "bootstrap.servers", brokers, &size);
	if (!brokers[0])
		return error_set(error, EINVAL, "\"bootstrap.servers\" is missing; add it");
	return 0;
}
