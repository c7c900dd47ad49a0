/* SPDX-License-Identifier: GPL-2.0 */
#ifndef DECODE_H
#define DECODE_H

#include <stddef.h>
#include <stdint.h>

#include "marker.h"

#define LONGEST_INSTRUCTION 15

enum kind { KIND_STAC, KIND_FENCE, KIND_RETURN, KIND_STRING, KIND_OTHER };

enum kind decode_kind(const uint8_t *bytes, size_t size);
/* Returns MARKERS for an instruction that is no marker. */
enum marker decode_marker(const uint8_t *bytes, size_t size);

#endif /* DECODE_H */
