/* Streams records into a .pbt file. */
#pragma once

#include "profile/record.h"

struct capture_writer;

/* `name` is for messages. Past `limit` bytes the capture ends, with a warning. */
struct capture_writer *capture_writer_new(const char *name, uint64_t limit);
void capture_writer_free(struct capture_writer *writer);
struct sink capture_writer_sink(struct capture_writer *writer);
/* Until this, records are only held. The descriptor stays the caller's. */
void capture_writer_begin(struct capture_writer *writer, int fd);
/* Ends the block, so that a capture cut short lasts until `now`. Returns the first error so far. */
int capture_writer_flush(struct capture_writer *writer, uint64_t now);
