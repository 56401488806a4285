/* Each file here is one libFuzzer program. tests/test_fuzz.py gives them their first inputs. */
#pragma once

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
