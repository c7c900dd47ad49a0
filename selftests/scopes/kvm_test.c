// SPDX-License-Identifier: GPL-2.0
/*
 * A guest's memory is user memory, and one KVM_RUN can last for ever, so KVM
 * must read it afresh.
 *
 * Two guests use OUTSB, which KVM emulates: it walks the guest's page tables
 * and reads the byte. An 'a' matches an ioeventfd and stays in the kernel;
 * any other byte ends KVM_RUN. With stale bytes a guest reaches its HLT.
 */
#include <fcntl.h>
#include <linux/kvm.h>
#include <linux/kvm_para.h>
#include <sys/eventfd.h>

#include "kvm_guests.h"
#include "lib/harness.h"

#define PORT		0x10
#define CR0_PAGING	0x80000011
#define CR4_PAE		0x20
#define CALLS		100

struct guest {
	char *memory;
	int vcpu;
	int event;
	struct kvm_run *run;
};

#define KVM(fd, request, arg) must(ioctl(fd, request, arg), #request)

/* Flat 32-bit protected mode, with memory mapped one to one. */
static void enter_paging(struct guest *guest)
{
	struct kvm_segment flat = { .limit = ~0U, .present = 1, .db = 1, .s = 1, .g = 1 };
	uint32_t *table = (uint32_t *)(guest->memory + TABLE);
	struct kvm_sregs sregs;

	*(uint32_t *)(guest->memory + DIRECTORY) = TABLE | PTE_FLAGS;
	for (size_t i = 0; i < FF_BUF_SIZE / FF_PAGE; i++)
		table[i] = i * FF_PAGE | PTE_FLAGS;

	KVM(guest->vcpu, KVM_GET_SREGS, &sregs);
	flat.type = 11;
	sregs.cs = flat;
	flat.type = 3;
	sregs.ds = flat;
	sregs.es = flat;
	sregs.ss = flat;
	sregs.cr3 = DIRECTORY;
	sregs.cr0 = CR0_PAGING;
	KVM(guest->vcpu, KVM_SET_SREGS, &sregs);
}

static void create_guest(struct guest *guest, char *memory, const char *code)
{
	int kvm = must(open("/dev/kvm", O_RDWR), "/dev/kvm");
	int vm = KVM(kvm, KVM_CREATE_VM, 0);
	struct kvm_userspace_memory_region region = {
		.memory_size = FF_BUF_SIZE,
		.userspace_addr = (uintptr_t)memory,
	};
	struct kvm_ioeventfd match = {
		.datamatch = 'a',
		.addr = PORT,
		.len = 1,
		.fd = eventfd(0, 0),
		.flags = KVM_IOEVENTFD_FLAG_PIO | KVM_IOEVENTFD_FLAG_DATAMATCH,
	};
	struct kvm_regs regs = { .rip = CODE, .rdx = PORT, .rflags = 2 };

	KVM(vm, KVM_SET_USER_MEMORY_REGION, &region);
	KVM(vm, KVM_IOEVENTFD, &match);
	guest->memory = memory;
	guest->event = match.fd;
	guest->vcpu = KVM(vm, KVM_CREATE_VCPU, 0);
	guest->run = mmap(NULL, KVM(kvm, KVM_GET_VCPU_MMAP_SIZE, 0), PROT_READ | PROT_WRITE,
			  MAP_SHARED, guest->vcpu, 0);
	if (guest->run == MAP_FAILED)
		ff_die("cannot map the vCPU");
	enter_paging(guest);
	KVM(guest->vcpu, KVM_SET_REGS, &regs);
	memcpy(memory + CODE, code, guests_end - code);
	memory[FLAG] = 'a';
	memory[OTHER] = 'b';
}

static void expect_to_send_b(struct __test_metadata *_metadata, struct guest *guest)
{
	ASSERT_EQ(0, ioctl(guest->vcpu, KVM_RUN, 0));
	ASSERT_EQ(KVM_EXIT_IO, guest->run->exit_reason);
	EXPECT_EQ('b', ((char *)guest->run)[guest->run->io.data_offset]);
}

static void *change_flag_once_read(void *arg)
{
	struct guest *guest = arg;
	eventfd_t count;

	must(eventfd_read(guest->event, &count), "eventfd_read");
	guest->memory[FLAG] = 'b';
	return NULL;
}

FF_CONTROLLED_FIXTURE(kvm);

TEST_F(kvm, guest_polls_its_memory)
{
	struct guest guest;
	pthread_t thread;

	create_guest(&guest, self->buf, polling_guest);
	thread = ff_spawn(change_flag_once_read, &guest);
	expect_to_send_b(_metadata, &guest);
	pthread_join(thread, NULL);
}

TEST_F(kvm, guest_changes_its_page_table)
{
	struct guest guest;

	create_guest(&guest, self->buf, remapping_guest);
	expect_to_send_b(_metadata, &guest);
}

/* Each write of the MSR makes KVM read the record's version, and add two. */
TEST_F(kvm, steal_time_keeps_counting)
{
	struct kvm_steal_time *record = (struct kvm_steal_time *)(self->buf + STEAL_TIME);
	struct guest guest;

	create_guest(&guest, self->buf, steal_time_guest);
	ASSERT_EQ(0, ioctl(guest.vcpu, KVM_RUN, 0));
	ASSERT_EQ(KVM_EXIT_HLT, guest.run->exit_reason);
	EXPECT_LE(6, record->version);
}

/* Other ioctls read guest memory too. Each must fetch only its own argument. */
FF_FIXTURE(outside_run);

TEST_F(outside_run, page_walk_is_fresh)
{
	struct kvm_translation translation = { .linear_address = FLAG };
	struct guest guest;
	long long before;

	create_guest(&guest, self->buf, polling_guest);
	before = ff_baseline("fetches");
	for (int i = 0; i < CALLS; i++)
		KVM(guest.vcpu, KVM_TRANSLATE, &translation);
	EXPECT_EQ(1, (ff_stat("fetches") - before) / CALLS);
	EXPECT_EQ(FLAG, translation.physical_address);
}

/* With PAE, setting the registers loads the top level of the page table. */
TEST_F(outside_run, guest_page_is_fresh)
{
	struct kvm_sregs sregs;
	struct guest guest;
	long long before;

	create_guest(&guest, self->buf, polling_guest);
	KVM(guest.vcpu, KVM_GET_SREGS, &sregs);
	sregs.cr4 |= CR4_PAE;
	before = ff_baseline("fetches");
	for (int i = 0; i < CALLS; i++)
		KVM(guest.vcpu, KVM_SET_SREGS, &sregs);
	EXPECT_EQ(1, (ff_stat("fetches") - before) / CALLS);
}

TEST_HARNESS_MAIN
