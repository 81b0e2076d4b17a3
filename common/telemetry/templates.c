#include "common/telemetry/templates.h"

#include <stdlib.h>

#include "common/base/units.h"
#include "common/telemetry/cache.h"

#define ANY_PORT UINT32_MAX

struct template
{
	struct template_key key;
	uint64_t sent_ns, serial;
	struct layout layout;
};

struct note {
	struct template_key key;
	uint64_t value;
};

struct templates {
	struct cache *templates;
	struct cache *last_ports; /* notes under ANY_PORT: where that id came from last */
	struct cache *sweeps; /* notes under id 0, or 1 for options: serials up to this are void */
	uint64_t lifetime_ns, serial;
	uint64_t *losses;
};

struct templates *templates_new(uint32_t capacity, uint64_t lifetime_ns,
                                struct telemetry_losses *losses)
{
	struct templates *templates = malloc(sizeof(*templates));
	size_t key_bytes = sizeof(struct template_key);

	if (!templates)
		return NULL;
	*templates = (struct templates){
		.templates = cache_new(capacity, key_bytes, sizeof(struct template)),
		.last_ports = cache_new(capacity, key_bytes, sizeof(struct note)),
		.sweeps = cache_new(capacity, key_bytes, sizeof(struct note)),
		.lifetime_ns = lifetime_ns,
		.losses = losses->counts};
	if (templates->templates && templates->last_ports && templates->sweeps)
		return templates;
	templates_free(templates);
	return NULL;
}

void templates_free(struct templates *templates)
{
	if (!templates)
		return;
	cache_free(templates->templates);
	cache_free(templates->last_ports);
	cache_free(templates->sweeps);
	free(templates);
}

/* There is room for a note on every template, so the notes that go are the stalest. */
static void put_note(struct cache *notes, const struct template_key *key, uint64_t value)
{
	uint64_t evictions = 0;
	struct note *note = cache_put(notes, key, &evictions);

	note->value = value;
}

static struct template_key on_port(struct template_key key, uint32_t port)
{
	key.port = port;
	return key;
}

static struct template_key sweep_key(struct template_key key, bool options)
{
	key.id = options;
	return key;
}

void templates_put(struct templates *templates, const struct template_key *key,
                   const struct layout *layout, uint64_t now_ns)
{
	struct template_key anywhere = on_port(*key, ANY_PORT);
	struct template *template =
		cache_put(templates->templates, key, &templates->losses[LOSS_TEMPLATE_EVICTED]);

	template->sent_ns = now_ns;
	template->serial = ++templates->serial;
	template->layout = *layout;
	put_note(templates->last_ports, &anywhere, key->port);
}

void templates_withdraw(struct templates *templates, const struct template_key *key)
{
	struct template *template = cache_find(templates->templates, key);

	if (template)
		cache_remove(templates->templates, template);
}

void templates_withdraw_all(struct templates *templates, const struct template_key *key,
                            bool options)
{
	struct template_key sweep = sweep_key(*key, options);

	put_note(templates->sweeps, &sweep, templates->serial);
}

static bool has_expired(const struct templates *templates, const struct template *template,
                        uint64_t now_ns)
{
	return elapsed_ns(now_ns, template->sent_ns) > templates->lifetime_ns;
}

static const struct layout *find_exactly(const struct templates *templates,
                                         const struct template_key *key, uint64_t now_ns)
{
	const struct template *template = cache_find(templates->templates, key);

	if (!template || has_expired(templates, template, now_ns))
		return NULL;

	struct template_key sweep = sweep_key(*key, template->layout.options);
	const struct note *swept = cache_find(templates->sweeps, &sweep);

	return swept && template->serial <= swept->value ? NULL : &template->layout;
}

const struct layout *templates_find(const struct templates *templates,
                                    const struct template_key *key, uint64_t now_ns)
{
	const struct layout *layout = find_exactly(templates, key, now_ns);

	if (layout)
		return layout;

	struct template_key other = on_port(*key, ANY_PORT);
	const struct note *last = cache_find(templates->last_ports, &other);

	if (!last)
		return NULL;
	other.port = last->value;
	return find_exactly(templates, &other, now_ns);
}

void templates_expire(struct templates *templates, uint64_t now_ns)
{
	struct template *oldest;

	while ((oldest = cache_oldest(templates->templates)) &&
	       has_expired(templates, oldest, now_ns)) {
		cache_remove(templates->templates, oldest);
		templates->losses[LOSS_TEMPLATE_EXPIRED]++;
	}
}
