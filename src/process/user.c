#include "process/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/vec.h"
#include "process/proc.h"

struct identity {
	uid_t uid;
	gid_t gid;
	VEC(gid_t) groups;
};

static struct identity ours, theirs;
static char *name, *home;
static bool is_other;

static bool parse_id(const char *variable, unsigned *id)
{
	const char *text = getenv(variable);
	char *end;
	unsigned long value = text ? strtoul(text, &end, 10) : 0;

	*id = (unsigned)value;
	return text && end != text && !*end && value < UINT32_MAX;
}

/* The files are read directly, because a static binary cannot load the name service's modules. */
static void read_account(void)
{
	FILE *file = fopen("/etc/passwd", "re");
	const struct passwd *account;

	while (file && !name && (account = fgetpwent(file))) {
		if (account->pw_uid == theirs.uid) {
			name = alloc_printf("%s", account->pw_name);
			home = alloc_printf("%s", account->pw_dir);
		}
	}
	if (file)
		fclose(file);
}

static void read_groups(void)
{
	FILE *file = name ? fopen("/etc/group", "re") : NULL;
	const struct group *group;

	vec_push(&theirs.groups, theirs.gid);
	while (file && (group = fgetgrent(file))) {
		for (char **member = group->gr_mem; *member; member++) {
			if (strcmp(*member, name) == 0 && group->gr_gid != theirs.gid)
				vec_push(&theirs.groups, group->gr_gid);
		}
	}
	if (file)
		fclose(file);
}

/* The shell that ran sudo has the user's real groups, wherever those are defined. */
static bool copy_groups_of_ancestor(void)
{
	struct proc_status process = {.parent = getppid()};
	bool found = false;

	while (!found && process.parent > 0 && proc_status(process.parent, &process) == 0) {
		char *status = proc_read(process.pid, "status", NULL);
		char *ids = status ? strstr(status, "\nUid:") : NULL;
		char *groups = status ? strstr(status, "\nGroups:") : NULL, *end;

		found = ids && groups && strtoul(ids + strlen("\nUid:"), &ids, 10) == theirs.uid &&
			strtoul(ids, NULL, 10) == theirs.uid;
		for (groups += found ? strlen("\nGroups:") : 0; found; groups = end) {
			gid_t group = (gid_t)strtoul(groups, &end, 10);

			if (end == groups)
				break;
			vec_push(&theirs.groups, group);
		}
		free(status);
	}
	return found;
}

int user_identify(void)
{
	int count = getgroups(0, NULL);

	if (geteuid() != 0 || !getenv("SUDO_UID"))
		return 0;
	if (!parse_id("SUDO_UID", &theirs.uid) || !parse_id("SUDO_GID", &theirs.gid)) {
		log_error(
			"SUDO_UID and SUDO_GID do not both hold an id; run it with sudo, or unset them");
		return -EINVAL;
	}
	is_other = theirs.uid != 0;
	ours.gid = getegid();
	vec_extend(&ours.groups, (size_t)MAX(count, 0));
	if (count > 0 && getgroups(count, ours.groups.items) < 0)
		ours.groups.count = 0;
	read_account();
	if (!copy_groups_of_ancestor())
		read_groups();
	return 0;
}

/* The raw call changes this thread alone, where the C library's would change them all. */
static void switch_to(const struct identity *identity)
{
	if (!is_other)
		return;
	syscall(SYS_setgroups, identity->groups.count, identity->groups.items);
	setfsgid(identity->gid);
	setfsuid(identity->uid);
	if ((uid_t)setfsuid((uid_t)-1) != identity->uid) {
		log_error(
			"cannot act as user %u, who ran sudo; grant CAP_SETUID and CAP_SETGID, or unset SUDO_UID",
			identity->uid);
		_exit(1);
	}
}

void user_enter(void)
{
	switch_to(&theirs);
}

void user_leave(void)
{
	int error = errno;

	switch_to(&ours);
	errno = error;
}

int user_become(void)
{
	const char *login = name ? name : getenv("SUDO_USER");

	prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0);
	if (!is_other)
		return 0;
	if (setgroups(theirs.groups.count, theirs.groups.items) != 0 || setgid(theirs.gid) != 0 ||
	    setuid(theirs.uid) != 0)
		return -errno;
	if (home)
		setenv("HOME", home, 1);
	if (login) {
		setenv("USER", login, 1);
		setenv("LOGNAME", login, 1);
	}
	return 0;
}
