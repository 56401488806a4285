/* Which container a process is in: its id from the cgroup's path, its names from the runtime's
 * state. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/map.h"
#include "profile/record.h"

/* Containers that have been looked up, by id. */
struct container_cache {
	struct map known;
};

/* `cgroups` is the text of /proc/PID/cgroup. Outside any container, the id is NULL. */
struct container container_of(struct container_cache *cache, const char *cgroups);
void container_cache_free(struct container_cache *cache);

/* By its name, its pod's, or the start of its id. */
bool container_is_named(const struct container *container, const char *name);

/* A cgroup's path within its hierarchy, from that or from its folder; NULL if there is no such. */
const char *cgroup_resolve(const char *path);
bool cgroups_are_under(const char *cgroups, const char *path);
