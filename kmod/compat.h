/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Every difference between kernel versions and between architectures. */
#ifndef NNSNOOP_KMOD_COMPAT_H
#define NNSNOOP_KMOD_COMPAT_H

#include <linux/ptrace.h>
#include <linux/uprobes.h>
#include <linux/version.h>

#ifdef CONFIG_PREEMPT_RT
#error "nnsnoop takes spinlocks in scheduler tracepoints, which PREEMPT_RT does not allow"
#endif
#ifndef CONFIG_UPROBES
#error "nnsnoop needs a kernel with CONFIG_UPROBE_EVENTS"
#endif

struct hook {
	struct uprobe_consumer consumer;
	struct uprobe *uprobe;
};

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
#define assign_string(field) __assign_str(field)
#else
#define assign_string(field) __assign_str(field, field)
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
#define HANDLER_PARAMETERS struct uprobe_consumer *consumer, struct pt_regs *regs, __u64 *data
#else
#define HANDLER_PARAMETERS struct uprobe_consumer *consumer, struct pt_regs *regs
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)

#define FILTER_PARAMETERS struct uprobe_consumer *consumer, struct mm_struct *mm

static inline int hook_register(struct hook *hook, struct inode *inode, loff_t offset)
{
	hook->uprobe = uprobe_register(inode, offset, 0, &hook->consumer);
	return PTR_ERR_OR_ZERO(hook->uprobe);
}

static inline void hook_unregister(struct hook *hook, struct inode *inode, loff_t offset)
{
	uprobe_unregister_nosync(hook->uprobe, &hook->consumer);
}

/* Waits until no handler of an unregistered hook is running. */
static inline void hooks_wait(void)
{
	uprobe_unregister_sync();
}

#else

#define FILTER_PARAMETERS \
	struct uprobe_consumer *consumer, enum uprobe_filter_ctx context, struct mm_struct *mm

static inline int hook_register(struct hook *hook, struct inode *inode, loff_t offset)
{
	return uprobe_register(inode, offset, &hook->consumer);
}

static inline void hook_unregister(struct hook *hook, struct inode *inode, loff_t offset)
{
	uprobe_unregister(inode, offset, &hook->consumer);
}

static inline void hooks_wait(void)
{
}

#endif

#if defined(CONFIG_X86_64)

#define NR_KEY_REGISTERS      16
#define INSTRUCTION_ALIGNMENT 1
#define ADDRESS_MASK	      U64_MAX

static inline u64 read_register(const struct pt_regs *regs, u8 number)
{
	const unsigned long *const in_encoding_order[NR_KEY_REGISTERS] = {
		&regs->ax,  &regs->cx,	&regs->dx,  &regs->bx,	&regs->sp,  &regs->bp,
		&regs->si,  &regs->di,	&regs->r8,  &regs->r9,	&regs->r10, &regs->r11,
		&regs->r12, &regs->r13, &regs->r14, &regs->r15,
	};

	return *in_encoding_order[number];
}

#elif defined(CONFIG_ARM64)

#define NR_KEY_REGISTERS      31
#define INSTRUCTION_ALIGNMENT 4
#define ADDRESS_MASK	      (U64_MAX >> 8) /* the top byte is a tag */

static inline u64 read_register(const struct pt_regs *regs, u8 number)
{
	return regs->regs[number];
}

#else
#error "nnsnoop supports x86-64 and arm64"
#endif

#endif
