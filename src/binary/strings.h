/* Finds code by a string that it uses, which works in a stripped file too. */
#pragma once

#include "binary/elf_file.h"

struct address_list VEC_FIELDS(uint64_t);

/* The address of the first string that starts with `text`, or 0. */
uint64_t elf_find_string(const struct elf_file *elf, const char *text);

/* Adds the address of each four bytes of code that could refer to `address`. Decode them to be
 * sure. */
void elf_find_references(const struct elf_file *elf, uint64_t address, struct address_list *places);
