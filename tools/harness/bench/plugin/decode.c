// SPDX-License-Identifier: GPL-2.0
/* Recognises the few x86-64 instructions that are counted, and the markers. */
#include <stdbool.h>
#include <string.h>

#include "decode.h"

static bool is_repeat(uint8_t byte)
{
	return byte == 0xf2 || byte == 0xf3;
}

/* A repeat, a REX, a size or a segment. */
static bool is_prefix(uint8_t byte)
{
	return is_repeat(byte) || (byte & 0xf0) == 0x40 ||
	       memchr("\x66\x67\x26\x2e\x36\x3e\x64\x65", byte, 8);
}

/* MOVS and CMPS, then STOS, LODS and SCAS. */
static bool is_string(uint8_t opcode)
{
	return (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
}

enum kind decode_kind(const uint8_t *bytes, size_t size)
{
	bool repeated = false;

	if (size == 3 && !memcmp(bytes, "\x0f\x01\xcb", 3))
		return KIND_STAC;
	/* LFENCE, MFENCE and SFENCE. With a prefix, the same bytes are other instructions. */
	if (size == 3 && !memcmp(bytes, "\x0f\xae", 2) && bytes[2] >= 0xe8)
		return KIND_FENCE;

	for (; size > 1 && is_prefix(*bytes); size--)
		repeated |= is_repeat(*bytes++);
	if (*bytes == 0xc3 || *bytes == 0xc2)
		return KIND_RETURN;
	return repeated && is_string(*bytes) ? KIND_STRING : KIND_OTHER;
}

enum marker decode_marker(const uint8_t *bytes, size_t size)
{
	uint32_t displacement;

	if (size != 7 || memcmp(bytes, "\x0f\x1f\x80", 3))
		return MARKERS;
	memcpy(&displacement, bytes + 3, sizeof(displacement));
	return displacement - MARKER_BASE < MARKERS ? displacement - MARKER_BASE : MARKERS;
}
