#include "common/service/config_api.h"

#include <stdio.h>
#include <string.h>

#include "common/base/text.h"
#include "common/service/config_values.h"

static void read_listen(const struct field *object, struct api_config *api)
{
	const char *text = field_get_string(object, "listen");

	if (!text)
		text = API_DEFAULT_LISTEN;
	if (!endpoint_parse(text, &api->endpoint))
		field_fail_at(
			object, "listen",
			"\"%.64s\" is not an address and a port; write it like " API_DEFAULT_LISTEN
			" or [::1]:9470",
			text);
	else if (!endpoint_is_loopback(&api->endpoint) && !api->token_file[0])
		field_fail_at(object, "listen",
		              "%s is not a loopback address, so it needs a token; name a file that "
		              "holds one in api.token_file",
		              text);
}

static void read_tls(const struct field *api_object, const char *file, struct api_config *api)
{
	static const char *const keys[] = {"certificate_file", "key_file", "ca_file", NULL};
	struct field object = field_member(api_object, "tls");

	if (!field_object(&object, keys, 2))
		return;
	config_read_path(&object, "certificate_file", file, api->certificate_file);
	config_read_path(&object, "key_file", file, api->key_file);
	config_read_path(&object, "ca_file", file, api->ca_file);
}

/* A listener on every address is reached through the loopback. */
static void derive_url(struct api_config *api)
{
	const char *listen = api->endpoint.listen, *host = "";

	if (endpoint_is_any(&api->endpoint)) {
		host = listen[0] == '[' ? "[::1]" : "127.0.0.1";
		listen = strrchr(listen, ':');
	}
	snprintf(api->url, sizeof(api->url), "http%s://%s%s", api->key_file[0] ? "s" : "", host,
	         listen);
}

static bool is_plain_url(const char *text)
{
	size_t scheme = strncmp(text, "https://", 8) == 0  ? 8
	                : strncmp(text, "http://", 7) == 0 ? 7
	                                                   : 0;

	return scheme && text[scheme] && text[scheme] != '/' && !strpbrk(text, "@?# ") &&
	       text_is_printable(text) && strlen(text) < API_URL_SIZE;
}

static void read_url(const struct field *object, struct api_config *api)
{
	const char *text = field_get_string(object, "url");

	if (!text) {
		derive_url(api);
	} else if (is_plain_url(text)) {
		snprintf(api->url, sizeof(api->url), "%s", text);
		for (size_t end = strlen(api->url); api->url[end - 1] == '/'; end--)
			api->url[end - 1] = '\0';
	} else {
		field_fail_at(object, "url",
		              "expected a URL like https://faultline.example:9470, with no user or "
		              "query");
	}
}

void config_read_api(const struct field *root, const char *file, struct api_config *api)
{
	static const char *const keys[] = {"listen", "url", "token_file", "tls", NULL};
	struct field object = field_member(root, "api");

	*api = (struct api_config){0};
	field_object(&object, keys, 0);
	config_read_path(&object, "token_file", file, api->token_file);
	read_listen(&object, api);
	read_tls(&object, file, api);
	if (!field_failed(root))
		read_url(&object, api);
}
