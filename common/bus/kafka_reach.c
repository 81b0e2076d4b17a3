#include <errno.h>

#include "common/bus/kafka.h"
#include "common/bus/kafka_conf.h"

/* The latest complaint about one broker says more than "all brokers are down". */
static void keep_cause(rd_kafka_t *handle, int code, const char *reason, void *error)
{
	char text[KAFKA_PROBLEM_BYTES];

	(void)handle;
	if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
		error_format(error, "%s", kafka_conf_redact(reason, text));
}

int kafka_reach(json_t *properties, int timeout_ms, struct error *error)
{
	rd_kafka_conf_t *conf = rd_kafka_conf_new();
	const struct rd_kafka_metadata *metadata;

	rd_kafka_conf_set_log_cb(conf, NULL);
	rd_kafka_conf_set_error_cb(conf, keep_cause);
	rd_kafka_conf_set_opaque(conf, error);

	rd_kafka_t *handle = kafka_conf_open(RD_KAFKA_PRODUCER, conf, properties, false, error);

	if (!handle)
		return -EINVAL;

	rd_kafka_resp_err_t code = rd_kafka_metadata(handle, 0, NULL, &metadata, timeout_ms);
	int brokers = code ? -EHOSTUNREACH : metadata->broker_cnt;

	if (code)
		error_format(error, "%s", rd_kafka_err2str(code));
	else
		rd_kafka_metadata_destroy(metadata);
	rd_kafka_poll(handle, 0);
	rd_kafka_destroy(handle);
	return brokers;
}
