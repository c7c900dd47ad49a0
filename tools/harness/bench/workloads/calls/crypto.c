// SPDX-License-Identifier: GPL-2.0
/*
 * Writes to a cipher and to the entropy pool. AF_ALG only queues what it is sent,
 * a page at a time. /dev/urandom hashes it, in pieces of 64 bytes.
 */
#include <fcntl.h>
#include <linux/if_alg.h>
#include <sys/socket.h>
#include <unistd.h>

#include "calls.h"

#define BLOCK 16

/* The example for AES-128 in FIPS 197: byte i of its key is i, and of its input 0x11 * i. */
static const unsigned char ciphertext[BLOCK] = {
	0x69, 0xc4, 0xe0, 0xd8, 0x6a, 0x7b, 0x04, 0x30,
	0xd8, 0xcd, 0xb7, 0x80, 0x70, 0xb4, 0xc5, 0x5a,
};

static void open_cipher(void)
{
	struct sockaddr_alg address = {
		.salg_family = AF_ALG,
		.salg_type = "skcipher",
		.salg_name = "ecb(aes)",
	};
	int cipher = socket(AF_ALG, SOCK_SEQPACKET, 0);
	unsigned char key[BLOCK];

	check(cipher >= 0);
	check(size % BLOCK == 0);
	for (size_t i = 0; i < BLOCK; i++)
		key[i] = i;
	for (size_t i = 0; i < size; i++) {
		((char *)parts->iov_base)[i] = 0x11 * (i % BLOCK);
		expected[i] = ciphertext[i % BLOCK];
	}
	check(!bind(cipher, (struct sockaddr *)&address, sizeof(address)));
	check(!setsockopt(cipher, SOL_ALG, ALG_SET_KEY, key, sizeof(key)));
	sender = accept(cipher, NULL, NULL);
	check(sender >= 0);
	receiver = sender;
}

/* The read that follows does the encrypting, and must come before the next message. */
static void make_encrypt(void)
{
	static struct {
		struct cmsghdr header;
		int operation;
	} control = {
		{ CMSG_LEN(sizeof(int)), SOL_ALG, ALG_SET_OP },
		ALG_OP_ENCRYPT,
	};
	struct msghdr message = {
		.msg_iov = parts,
		.msg_iovlen = 1,
		.msg_control = &control,
		.msg_controllen = sizeof(control),
	};

	check(sendmsg(sender, &message, MSG_DONTWAIT) == (ssize_t)size);
}

static void open_urandom(void)
{
	sender = open("/dev/urandom", O_WRONLY);
	check(sender >= 0);
}

static void make_write(void)
{
	check(write(sender, parts->iov_base, size) == (ssize_t)size);
}

const struct call crypto_calls[] = {
	{ "af-alg", open_cipher, NULL, make_encrypt, drain_channel },
	{ "urandom", open_urandom, NULL, make_write, NULL },
	{ },
};
