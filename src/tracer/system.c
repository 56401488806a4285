#include "tracer/system.h"

#include <linux/capability.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "process/proc.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool is_privileged(struct problem *problem)
{
	static const struct {
		int number;
		const char *name, *purpose;
	} needed[] = {
		{CAP_SYS_ADMIN, "CAP_SYS_ADMIN", "load BPF programs and set uprobes"},
		{CAP_SYS_PTRACE, "CAP_SYS_PTRACE", "read the memory of other processes"},
	};

	if (geteuid() != 0 && !has_capability(CAP_SYS_ADMIN) && !has_capability(CAP_BPF))
		return problem_set(problem, false, "tracing needs root; run it with sudo");
	for (size_t i = 0; i < COUNT_OF(needed); i++) {
		if (!has_capability(needed[i].number))
			return problem_set(
				problem, false,
				"the capability %s is missing, which is needed to %s; run it with sudo on the host, or give its container --cap-add %s",
				needed[i].name, needed[i].purpose, needed[i].name + strlen("CAP_"));
	}
	return true;
}

/* Root in a user namespace has every capability, but none of them counts for BPF. */
static bool is_in_first_user_namespace(struct problem *problem)
{
	char *ranges = proc_read(getpid(), "uid_map", NULL);
	bool is_first = !ranges || strstr(ranges, " 4294967295");

	free(ranges);
	return is_first ||
	       problem_set(
		       problem, false,
		       "root in a user namespace cannot load BPF programs; run it with sudo on the host");
}

static bool has_own_proc(struct problem *problem)
{
	return proc_is_ours() ||
	       problem_set(
		       problem, false,
		       "/proc is missing, or belongs to another PID namespace; mount it with: mount -t proc proc /proc");
}

static bool has_btf(struct problem *problem)
{
	return access(KERNEL_BTF, R_OK) == 0 ||
	       problem_set(problem, false,
			   "this kernel has no BTF (" KERNEL_BTF
			   "); mount /sys, or boot a kernel built with CONFIG_DEBUG_INFO_BTF=y");
}

static bool has_uprobes(struct problem *problem)
{
	return access("/sys/bus/event_source/devices/uprobe", F_OK) == 0 ||
	       problem_set(
		       problem, false,
		       "this kernel has no uprobe events; boot one built with CONFIG_UPROBE_EVENTS=y");
}

const struct requirement system_requirements[] = {
	{"root and capabilities", is_privileged},
	{"/proc", has_own_proc},
	{"user namespace", is_in_first_user_namespace},
	{"kernel BTF", has_btf},
	{"uprobes", has_uprobes},
	{0},
};

bool system_can_trace(void)
{
	struct problem problem;

	for (const struct requirement *each = system_requirements; each->name; each++) {
		if (!each->is_met(&problem)) {
			log_error("%s", problem.text);
			return false;
		}
	}
	return true;
}
