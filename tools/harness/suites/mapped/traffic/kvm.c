// SPDX-License-Identifier: GPL-2.0
/* An x86 guest whose registers and events pass through the run page, in both directions. */
#include <fcntl.h>
#include <linux/kvm.h>
#include <string.h>
#include <sys/ioctl.h>

#include "traffic.h"

#define EVERYTHING (KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS | KVM_SYNC_X86_EVENTS)
#define CODE_ADDRESS 0x1000
#define RESERVED_FLAG 2

/* In real mode: add %bx, %ax; hlt */
static const uint8_t code[] = { 0x01, 0xd8, 0xf4 };

void kvm_sync(void)
{
	int system = must(open("/dev/kvm", O_RDWR));
	int vm = must(ioctl(system, KVM_CREATE_VM, 0));
	struct kvm_userspace_memory_region memory = {
		.guest_phys_addr = CODE_ADDRESS,
		.memory_size = PAGE,
		.userspace_addr = (uintptr_t)memcpy(map_private(PAGE), code, sizeof(code)),
	};
	struct kvm_sync_regs *state;
	struct kvm_run *run;
	int cpu;

	must(ioctl(vm, KVM_SET_USER_MEMORY_REGION, &memory));
	cpu = must(ioctl(vm, KVM_CREATE_VCPU, 0));
	run = map_shared(cpu, must(ioctl(system, KVM_GET_VCPU_MMAP_SIZE, 0)), 0);
	state = &run->s.regs;
	must(ioctl(cpu, KVM_GET_SREGS, &state->sregs));
	must(ioctl(cpu, KVM_GET_VCPU_EVENTS, &state->events));
	state->sregs.cs.base = 0;
	state->sregs.cs.selector = 0;
	run->kvm_valid_regs = EVERYTHING;

	for (int round = 0; round < ROUNDS; round++) {
		state->regs = (struct kvm_regs){
			.rip = CODE_ADDRESS, .rflags = RESERVED_FLAG, .rax = round, .rbx = 100
		};
		run->kvm_dirty_regs = EVERYTHING;
		must(ioctl(cpu, KVM_RUN, 0));
		expect(run->exit_reason == KVM_EXIT_HLT);
		expect(!run->kvm_dirty_regs);
		expect(state->regs.rax == round + 100);
	}
}
