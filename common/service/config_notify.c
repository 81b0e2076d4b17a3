#include "common/service/config_notify.h"

#include <ctype.h>
#include <string.h>

#include "common/base/units.h"
#include "common/service/config_values.h"

#define NAME_BYTES_MAX 32
#define LABELS_MAX 16
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static bool is_word(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)] && strlen(text) <= NAME_BYTES_MAX;
}

static void read_label(const struct field *labels, const char *name)
{
	static const char *const own[] = {"alertname", "fault", "kind", "severity"};

	if (!is_word(name, WORD_CHARACTERS) || isdigit((unsigned char)name[0]))
		field_fail_at(
			labels, name,
			"a label's name has up to %d letters, digits and _, and no digit first",
			NAME_BYTES_MAX);
	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (strcmp(name, own[i]) == 0)
			field_fail_at(labels, name,
			              "Faultline sets this label itself; use another name");
	field_get_name(labels, name);
}

static json_t *read_labels(const struct field *object)
{
	struct field labels = field_member(object, "labels");
	const char *name;
	json_t *value;

	if (labels.value &&
	    (!json_is_object(labels.value) || json_object_size(labels.value) > LABELS_MAX))
		field_fail(&labels, "expected an object of at most %d strings", LABELS_MAX);
	json_object_foreach(labels.value, name, value)
		read_label(&labels, name);
	return labels.value;
}

static void read_notifier(const struct field *object, const char *file,
                          struct notifier_config *notifier)
{
	static const char *const keys[] = {"type",       "name",    "url",          "url_file",
	                                   "token_file", "ca_file", "min_severity", "labels",
	                                   "resend_s",   NULL};
	static const char *const types[] = {"alertmanager", "webhook", NULL};
	static const char *const severities[] = {"warning", "critical", NULL};

	field_object(object, keys, 1);
	notifier->type = field_get_choice(object, "type", types, 0);
	notifier->name = field_get_string(object, "name");
	if (!notifier->name)
		notifier->name = types[notifier->type];
	if (!is_word(notifier->name, WORD_CHARACTERS "-"))
		field_fail_at(object, "name", "use up to %d letters, digits, _ and -",
		              NAME_BYTES_MAX);
	notifier->url = field_get_string(object, "url");
	config_read_path(object, "url_file", file, notifier->url_file);
	if (!notifier->url == !notifier->url_file[0])
		field_fail(object, "give either \"url\" or \"url_file\"");
	config_read_path(object, "token_file", file, notifier->token_file);
	config_read_path(object, "ca_file", file, notifier->ca_file);
	notifier->critical_only = field_get_choice(object, "min_severity", severities, 0);
	notifier->labels = read_labels(object);
	notifier->resend_ns = field_get_uint(object, "resend_s", 1, 3600, 60) * NS_PER_S;
	if (notifier->type == NOTIFIER_WEBHOOK && json_object_get(object->value, "resend_s"))
		field_fail_at(object, "resend_s", "only Alertmanager is told again; remove it");
}

void config_read_notify(const struct field *root, const char *file, struct notify_config *config)
{
	struct field array = field_member(root, "notifiers");

	config->n_notifiers = field_array(&array, CONFIG_NOTIFIERS_MAX);
	for (unsigned i = 0; i < config->n_notifiers && !field_failed(root); i++) {
		struct field object = field_element(&array, i);

		read_notifier(&object, file, &config->notifiers[i]);
		for (unsigned j = 0; j < i; j++)
			if (strcmp(config->notifiers[i].name, config->notifiers[j].name) == 0)
				field_fail(
					&object,
					"notifiers[%u] is named \"%s\" too; give each a \"name\"",
					j, config->notifiers[j].name);
	}
}
