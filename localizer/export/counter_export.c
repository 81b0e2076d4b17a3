#include "localizer/export/counter_export.h"

#include "localizer/report/reporter.h"

#define MESSAGE_BYTES_MAX 4096

void counter_export_send(struct kafka *kafka, json_t *message)
{
	char text[MESSAGE_BYTES_MAX];
	size_t length = json_dumpb(message, text, sizeof(text), REPORT_DUMP_FLAGS);

	if (length && length <= sizeof(text))
		kafka_send(kafka, TOPIC_COUNTERS,
		           json_string_value(json_object_get(message, "device")), text, length);
	json_decref(message);
}
