#include "base/vec.h"
#include "unit.h"

struct group {
	const char *name;
	int (*run)(void);
};

static VEC(struct group) groups;

void unit_register(const char *name, int (*run)(void))
{
	vec_push(&groups, (struct group){name, run});
}

void assert_text(char *actual, const char *expected)
{
	assert_string_equal(actual, expected);
	free(actual);
}

int main(int count, char **arguments)
{
	int failures = 0;

	vec_for(group, &groups) {
		if (count < 2 || strcmp(arguments[1], group->name) == 0)
			failures += group->run();
	}
	return failures != 0;
}
