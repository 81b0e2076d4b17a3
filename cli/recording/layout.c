/*
 * Recordings hold these structs as they lie in memory. Whoever changes one must give the new layout
 * a kind of its own in tape.h, raise TAPE_VERSION, and teach replayer.c to convert the old one.
 */
#include "collector/lore.h"
#include "common/model/focus.h"
#include "common/model/readings.h"
#include "localizer/locate/lore.h"

#define PINNED(condition) _Static_assert(condition, "stored recordings rely on this")

PINNED(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

PINNED(RECORD_OUTCOME == 0 && RECORD_READING == 10 && RECORD_DISCARD == 11 &&
       RECORD_CONTAINER_RESULT == 18);
PINNED(sizeof(struct batch_header) == 32);
PINNED(sizeof(struct outcome) == 40);
PINNED(sizeof(struct port_reading) == 232);
PINNED(sizeof(struct discard_notice) == 80);
PINNED(sizeof(struct container_result) == 16);

PINNED(sizeof(struct collector_lore) == 40);
PINNED(sizeof(struct flow_lore) == 144);
PINNED(sizeof(struct locator_lore) == 536);
PINNED(sizeof(struct stream_lore) == 40);
PINNED(sizeof(struct container_lore) == 156);
