/* Site finding, on functions that are written out here and read back from our own executable. */
#include <fcntl.h>

#include "binary/sites.h"
#include "unit.h"

#define FUNCTION(name, code)                                                                       \
	__asm__(".pushsection .text\n.type " #name ", @function\n" #name ":\n" code                \
		"\n.size " #name ", .-" #name "\n.popsection")
#define NOT_ZERO 5

FUNCTION(two_ways_out,
	 "endbr64; sub $24, %rsp; test %rdi, %rdi; je 1f; call *%rdi;"
	 "test %rax, %rax; jne 1f; call *%rsi; jmp 1f; 1: mov %ebx, %eax; add $24, %rsp; ret");
FUNCTION(plain_exits, "push %rbx; sub $16, %rsp; call *%rdi; test %eax, %eax; jne 1f;"
		      "xor %eax, %eax; add $16, %rsp; pop %rbx; ret; 1: call *%rsi; jmp 2f; ud2;"
		      "2: mov %ebx, %eax; add $16, %rsp; pop %rbx; ret");
FUNCTION(ends_in_loop, "push %rbx; 1: dec %rdi; jne 1b; pop %rbx; ret");
/* A landing pad, which nothing jumps to, follows the call that never returns. */
FUNCTION(guards_stack, "push %rbx; 1: call *%rdi; sub %fs:0x28, %rdx; jne 2f; pop %rbx; ret;"
		       "2: call __stack_chk_fail@PLT; mov %rax, %rbx; jmp 1b");
FUNCTION(uses_base, "push %rbp; mov %rsp, %rbp; and $-64, %rsp; call *%rdi; jmp 1f; 1: leave; ret");
FUNCTION(loses_argument, "mov (%rdi), %rdi; push %rbx; pop %rbx; jmp *%rdi");

static struct function_sites sites;
static uint64_t start;

static void find(const char *name, struct site_request request)
{
	struct elf_file *elf = elf_file_new(open("/proc/self/exe", O_RDONLY | O_CLOEXEC), "self");

	vec_free(&sites.exits);
	start = elf_symbol_named(elf, name)->address;
	assert_true(function_sites_find(elf, start, request, &sites));
	assert_false(function_sites_find(elf, start + 2, request, &(struct function_sites){0}));
	elf_file_free(elf);
}

TEST(exits_are_the_branches_before_ret)
{
	find("plain_exits", (struct site_request){.wants_result = true});
	assert_int_equal(sites.entry.address, start);
	assert_int_equal(sites.exits.count, 2);
	assert_false(sites.has_unseen_exit);
	assert_int_equal(sites.exits.items[0].context.condition, NOT_ZERO ^ 1);
	assert_int_equal(sites.exits.items[0].result.kind, PLACE_CONSTANT);
	assert_int_equal(sites.exits.items[1].context.condition, CONDITION_ALWAYS);
	assert_int_equal(sites.exits.items[1].result.base, CPU_BX);
	vec_for(site, &sites.exits) {
		assert_false(site->context.stepped);
		assert_int_equal(site->context.stack_words, 3);
	}
}

TEST(an_exit_never_shares_the_entrys_instruction)
{
	find("two_ways_out", (struct site_request){0});
	assert_false(sites.entry.context.stepped);
	assert_int_equal(sites.entry.context.stack_words, 3);
	vec_for(site, &sites.exits)
		assert_int_not_equal(site->address, sites.entry.address);
	assert_int_equal(sites.exits.count, 1);
}

TEST(a_loop_is_not_probed)
{
	find("ends_in_loop", (struct site_request){0});
	assert_int_equal(sites.exits.count, 1);
	assert_true(sites.exits.items[0].context.stepped);
}

TEST(a_stack_protector_is_no_loop)
{
	find("guards_stack", (struct site_request){0});
	assert_int_equal(sites.exits.count, 1);
	assert_false(sites.exits.items[0].context.stepped);
}

TEST(a_realigned_stack_is_found_from_the_base)
{
	find("uses_base", (struct site_request){0});
	assert_true(sites.exits.items[0].context.from_base);
	assert_int_equal(sites.exits.items[0].context.stack_words, 1);
}

TEST(an_argument_must_survive_to_the_entry_site)
{
	find("loses_argument", (struct site_request){.arguments = 1 << CPU_DI});
	assert_int_equal(sites.entry.address, start);
	assert_true(sites.has_unseen_exit);
	find("loses_argument", (struct site_request){0});
	assert_false(sites.entry.context.stepped);
}

GROUP("sites", cmocka_unit_test(exits_are_the_branches_before_ret),
      cmocka_unit_test(an_exit_never_shares_the_entrys_instruction),
      cmocka_unit_test(a_loop_is_not_probed), cmocka_unit_test(a_stack_protector_is_no_loop),
      cmocka_unit_test(a_realigned_stack_is_found_from_the_base),
      cmocka_unit_test(an_argument_must_survive_to_the_entry_site))
