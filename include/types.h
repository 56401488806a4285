/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* Fixed-width types, from whichever side is compiling. */
#pragma once

#ifdef __bpf__
#include "vmlinux.h"
#else
#include <linux/types.h>
#endif
