#include "native/callees.h"

struct callee *callee_at(struct callee_table *table, uint64_t address)
{
	size_t number = map_get(&table->indexes, address);

	if (!number) {
		vec_push(&table->callees, (struct callee){.address = address});
		number = table->callees.count;
		map_set(&table->indexes, address, number);
	}
	return &table->callees.items[number - 1];
}

void callee_offer_name(struct callee_table *table, struct callee *callee, uint64_t key,
		       const char *name, int rank)
{
	uint64_t slot = callee_key(callee->address, key);

	if (!key && rank > callee->rank) {
		callee->name = name;
		callee->rank = rank;
	} else if (key && (uint64_t)rank > map_get(&table->name_ranks, slot)) {
		map_set_pointer(&table->names, slot, name);
		map_set(&table->name_ranks, slot, (uint64_t)rank);
	}
}

struct callee_table callee_table_copy(const struct callee_table *table)
{
	struct callee_table copy = {
		.indexes = map_copy(&table->indexes),
		.names = map_copy(&table->names),
		.name_ranks = map_copy(&table->name_ranks),
		.walked = map_copy(&table->walked),
	};

	vec_for(callee, &table->callees)
		vec_push(&copy.callees, *callee);
	return copy;
}

void callee_table_free(struct callee_table *table)
{
	vec_free(&table->callees);
	map_free(&table->indexes);
	map_free(&table->names);
	map_free(&table->name_ranks);
	map_free(&table->walked);
}
