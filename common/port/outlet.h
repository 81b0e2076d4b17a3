/* One transmit queue of a port. It serves one thread, which need not be the port's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PORT_BURST_MAX 64

struct outlet;
struct device;

/* PORT_BURST_MAX buffers, each with room for a frame of the port's MTU. NULL if it has run out. */
uint8_t *const *outlet_blank_frames(struct outlet *outlet);
/* Sends the first count of the blank frames. Returns false if it dropped or held up any. */
bool outlet_send(struct outlet *outlet, const uint16_t lengths[], unsigned count);

/* The rest is for the port's thread. NULL when out of memory. */
struct outlet *outlet_new(const struct device *device, unsigned queue);
/* Accepts NULL. */
void outlet_free(struct outlet *outlet);
/* It starts shut. Once this has shut it, it leaves the device alone. Either way, a jam ends. */
void outlet_set_open(struct outlet *outlet, bool open);
/* The kernel refused a frame, which now blocks af_packet's ring. */
bool outlet_jammed(const struct outlet *outlet);
/* Whether it has dropped a frame since the last call. */
bool outlet_take_dropped(struct outlet *outlet);
