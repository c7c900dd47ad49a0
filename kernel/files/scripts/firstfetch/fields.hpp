/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FIRSTFETCH_FIELDS_HPP
#define FIRSTFETCH_FIELDS_HPP

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>

/* The structures and unions of one compilation unit, by name. */
using Structures = llvm::StringMap<const llvm::DICompositeType *>;

Structures structures_of(const llvm::Module &unit);

/*
 * What the source calls the @size bytes at @address, such as "io_rings.cq.head",
 * or "" if it is no member of a structure. It needs code that is not optimised.
 */
std::string field_name(const Structures &known, const llvm::DataLayout &layout,
		       const llvm::Value *address, uint64_t size);

#endif /* FIRSTFETCH_FIELDS_HPP */
