#include "cli/api_peer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/service/config.h"

static const char *variable(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static int find_token(const struct invocation *invocation, const struct api_config *api,
                      struct http_peer *peer, struct error *error)
{
	const char *path = command_value(invocation, "token-file");
	const char *token = variable("FAULTLINE_TOKEN");

	if (!path && token)
		return secret_take(token, strlen(token), "FAULTLINE_TOKEN", peer->token, error);
	if (!path)
		path = variable("FAULTLINE_TOKEN_FILE");
	if (!path && api->token_file[0])
		path = api->token_file;
	return path ? secret_load(path, peer->token, error) : 0;
}

static int find_authority(const struct invocation *invocation, const struct api_config *api,
                          struct http_peer *peer, struct error *error)
{
	const char *path = command_value(invocation, "ca-file");

	if (!path)
		path = variable("FAULTLINE_CA_FILE");
	if (!path)
		path = api->ca_file;
	if (*path && access(path, R_OK) != 0)
		return error_set(error, EINVAL, "%s: cannot read it: %s", path, strerror(errno));
	snprintf(peer->ca_file, sizeof(peer->ca_file), "%s", path);
	return 0;
}

static int take_url(const char *url, struct http_peer *peer, struct error *error)
{
	snprintf(peer->url, sizeof(peer->url), "%s%s", strstr(url, "://") ? "" : "http://", url);
	for (size_t end = strlen(peer->url); end && peer->url[end - 1] == '/'; end--)
		peer->url[end - 1] = '\0';
	if (http_url_is_valid(peer->url))
		return 0;
	return error_set(error, EINVAL, "--api takes a URL like http://%s, not \"%s\"",
	                 API_DEFAULT_LISTEN, url);
}

/* With --api no configuration is read, so that its token goes to no other server. */
int api_peer_find(const struct invocation *invocation, struct http_peer *peer, struct error *error)
{
	const char *url = command_value(invocation, "api");
	const char *path = command_value(invocation, "config");
	struct api_config api = {.url = API_DEFAULT_LISTEN};

	if (url && path)
		return error_set(error, EINVAL, "give either --api or -c, not both");
	if (!url && !path && access(CONFIG_DEFAULT_PATH, R_OK) == 0)
		path = CONFIG_DEFAULT_PATH;
	if (path && config_load_api(path, &api, error))
		return -EINVAL;
	if (take_url(url ? url : api.url, peer, error) || find_token(invocation, &api, peer, error))
		return -EINVAL;
	return find_authority(invocation, &api, peer, error);
}
