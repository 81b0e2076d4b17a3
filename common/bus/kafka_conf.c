#include "common/bus/kafka_conf.h"

#include <errno.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <syslog.h>

#include "common/base/units.h"
#include "common/service/log.h"

/* A message may quote a part of a secret, such as one line or word, or be cut off within it. */
#define SECRET_PART_BYTES 8

/* One set for the process, since librdkafka logs from threads of its own. The keys are the secrets.
 */
static json_t *secrets;
static pthread_mutex_t secrets_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_secret(const char *name)
{
	static const char *const parts[] = {"password", "secret", "key.pem", "jaas",
	                                    "oauthbearer.config"};

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (strstr(name, parts[i]))
			return true;
	return false;
}

static void note_secrets(json_t *properties)
{
	const char *name;
	json_t *value;

	pthread_mutex_lock(&secrets_lock);
	if (!secrets)
		secrets = json_object();
	json_object_foreach(properties, name, value) {
		if (is_secret(name) && json_string_length(value))
			json_object_set_new(secrets, json_string_value(value), json_null());
	}
	pthread_mutex_unlock(&secrets_lock);
}

const char *kafka_conf_redact(const char *words, char text[KAFKA_PROBLEM_BYTES])
{
	size_t length = strnlen(words, KAFKA_PROBLEM_BYTES - 1);
	const char *secret;
	json_t *unused;

	*(char *)mempcpy(text, words, length) = '\0';
	pthread_mutex_lock(&secrets_lock);
	json_object_foreach(secrets, secret, unused) {
		size_t secret_bytes = strlen(secret),
		       part = MIN_OF(secret_bytes, SECRET_PART_BYTES);

		for (size_t at = 0; at + part <= length; at++)
			if (memmem(secret, secret_bytes, words + at, part))
				memset(text + at, '*', part);
	}
	pthread_mutex_unlock(&secrets_lock);
	return text;
}

void kafka_conf_log(const rd_kafka_t *handle, int level, const char *facility, const char *text)
{
	char safe[KAFKA_PROBLEM_BYTES];

	(void)handle;
	if (level == LOG_DEBUG || strcmp(facility, "FAIL") != 0)
		log_info("kafka: %s", kafka_conf_redact(text, safe));
}

static int apply(rd_kafka_conf_t *conf, json_t *properties, struct error *error)
{
	char problem[KAFKA_PROBLEM_BYTES], text[KAFKA_PROBLEM_BYTES];
	const char *name;
	json_t *value;

	note_secrets(properties);
	json_object_foreach(properties, name, value) {
		if (rd_kafka_conf_set(conf, name, json_string_value(value), problem,
		                      sizeof(problem)) != RD_KAFKA_CONF_OK)
			return error_set(error, EINVAL, "%s; see librdkafka's CONFIGURATION.md",
			                 kafka_conf_redact(problem, text));
	}

	char brokers[2] = "";
	size_t size = sizeof(brokers);

	rd_kafka_conf_get(conf, "bootstrap.servers", brokers, &size);
	if (!brokers[0])
		return error_set(error, EINVAL, "\"bootstrap.servers\" is missing; add it");
	return 0;
}

rd_kafka_t *kafka_conf_open(rd_kafka_type_t type, rd_kafka_conf_t *conf, json_t *properties,
                            bool only_checked, struct error *error)
{
	char problem[KAFKA_PROBLEM_BYTES], text[KAFKA_PROBLEM_BYTES];
	rd_kafka_t *handle = NULL;

	if (apply(conf, properties, error) == 0) {
		if (only_checked) {
			rd_kafka_conf_set_log_cb(conf, NULL);
			rd_kafka_conf_set(conf, "bootstrap.servers", "", NULL, 0);
		}
		handle = rd_kafka_new(type, conf, problem, sizeof(problem));
		if (!handle)
			error_format(error, "%s", kafka_conf_redact(problem, text));
	}
	if (!handle)
		rd_kafka_conf_destroy(conf);
	return handle;
}
