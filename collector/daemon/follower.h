/* Follows a file, as `tail -F` does, or a named pipe whose writers come and go. It never blocks. */
#pragma once

#include "collector/counters/framer.h"
#include "common/service/config_counters.h"

struct follower;

/*
 * Makes a pipe that is missing, and waits for a file that is. A file's old content is passed over,
 * since it would be taken for news. Both arguments must outlive it. NULL with a message in *error.
 */
struct follower *follower_new(const struct gnmi_input *input, struct framer *framer,
                              struct error *error);
/* Accepts NULL. */
void follower_free(struct follower *follower);

/* Feeds the framer up to 64 KiB. Returns true if more may be waiting. */
bool follower_read(struct follower *follower, uint64_t now_ns);
