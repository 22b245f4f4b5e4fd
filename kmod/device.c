// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* /dev/nnsnoop: turns a runtime's activity into tracepoints, by plans that user space supplies. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "kmod/session.h"

union request {
	struct nnsnoop_plan plan;
	struct nnsnoop_names names;
	u32 id;
	s32 pid;
};

static int greet(struct session *session, struct nnsnoop_hello __user *argument)
{
	struct nnsnoop_hello hello;

	if (copy_from_user(&hello, argument, sizeof(hello)))
		return -EFAULT;
	if (put_user(NNSNOOP_ABI_VERSION, &argument->version))
		return -EFAULT;
	if (hello.version != NNSNOOP_ABI_VERSION)
		return -EPROTO;
	if (session->is_greeted || hello.flags & ~(NNSNOOP_FOLLOW_CHILDREN | NNSNOOP_ALL_PROCESSES))
		return -EINVAL;
	session->flags = hello.flags;
	session->is_greeted = true;
	lifetime_watch(session);
	return 0;
}

static int add_process(struct session *session, pid_t number)
{
	struct pid *process = process_find(number);
	int err;

	if (IS_ERR(process))
		return PTR_ERR(process);
	err = processes_add(session, process);
	if (!err && session_is_filtered(session)) {
		err = plans_reapply(session);
		if (err)
			processes_forget(session, process);
	} else if (err == -EEXIST) {
		err = 0;
	}
	put_pid(process);
	return err;
}

static int get_counts(struct session *session, void __user *argument)
{
	struct nnsnoop_counts counts = {
		.inferences = atomic64_read(&session->inferences),
		.missed = atomic64_read(&session->missed),
	};

	return copy_to_user(argument, &counts, sizeof(counts)) ? -EFAULT : 0;
}

#define fetch(member, argument) (copy_from_user(&(member), argument, sizeof(member)) ? -EFAULT : 0)

static int dispatch(struct session *session, unsigned int command, void __user *argument)
{
	union request request;

	if (command == NNSNOOP_HELLO)
		return greet(session, argument);
	if (!session->is_greeted)
		return _IOC_TYPE(command) == NNSNOOP_IOCTL_MAGIC ? -EINVAL : -ENOTTY;

	switch (command) {
	case NNSNOOP_ADD_PLAN:
		return fetch(request.plan, argument) ?: plans_add(session, &request.plan);
	case NNSNOOP_REMOVE_PLAN:
		return fetch(request.id, argument) ?: plans_remove(session, request.id);
	case NNSNOOP_ADD_PROCESS:
		return fetch(request.pid, argument) ?: add_process(session, request.pid);
	case NNSNOOP_SET_NAMES:
		return fetch(request.names, argument) ?: names_set(session, &request.names);
	case NNSNOOP_GET_COUNTS:
		return get_counts(session, argument);
	default:
		return -ENOTTY;
	}
}

static long nnsnoop_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct session *session = file->private_data;
	int err;

	if (mutex_lock_killable(&session->ioctl_lock))
		return -EINTR;
	err = dispatch(session, command, (void __user *)argument);
	mutex_unlock(&session->ioctl_lock);
	return err;
}

static int nnsnoop_open(struct inode *inode, struct file *file)
{
	struct session *session;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	session = kzalloc(sizeof(*session), GFP_KERNEL_ACCOUNT);
	if (!session)
		return -ENOMEM;
	session->opener = get_pid(task_tgid(current));
	mutex_init(&session->ioctl_lock);
	spin_lock_init(&session->lock);
	hash_init(session->processes);
	hash_init(session->threads);
	hash_init(session->names);
	file->private_data = session;
	return nonseekable_open(inode, file);
}

static int nnsnoop_release(struct inode *inode, struct file *file)
{
	struct session *session = file->private_data;

	plans_release(session);
	if (session->is_greeted)
		lifetime_unwatch(session);
	/* Nothing else can reach the session now. */
	frames_release(session);
	names_release(session);
	processes_release(session);
	put_pid(session->opener);
	mutex_destroy(&session->ioctl_lock);
	kfree(session);
	return 0;
}

static const struct file_operations nnsnoop_operations = {
	.owner = THIS_MODULE,
	.open = nnsnoop_open,
	.release = nnsnoop_release,
	.unlocked_ioctl = nnsnoop_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice nnsnoop_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "nnsnoop",
	.fops = &nnsnoop_operations,
	.mode = 0600,
};

static int __init nnsnoop_init(void)
{
	int err = names_init();

	if (err)
		return err;
	err = lifetime_init();
	if (err)
		goto exit_names;
	err = misc_register(&nnsnoop_device);
	if (err)
		goto exit_lifetime;
	return 0;

exit_lifetime:
	lifetime_exit();
exit_names:
	names_exit();
	return err;
}

static void __exit nnsnoop_exit(void)
{
	misc_deregister(&nnsnoop_device);
	lifetime_exit();
	names_exit();
}

module_init(nnsnoop_init);
module_exit(nnsnoop_exit);
MODULE_DESCRIPTION("Tracepoints for neural network runtimes");
MODULE_LICENSE("Dual MIT/GPL");
