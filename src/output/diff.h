/* What `diff` prints. */
#pragma once

#include <stdio.h>

#include "profile/difference.h"

void diff_write_text(FILE *file, const struct difference *difference);
void diff_write_json(FILE *file, const struct difference *difference);
