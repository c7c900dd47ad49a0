// SPDX-License-Identifier: GPL-2.0
/* Names the field that a read is of, from its address arithmetic and the debug information. */
#include "fields.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

/* The structure or union that @type is, behind any typedef or qualifier. */
static const DICompositeType *as_structure(const DIType *type)
{
	while (auto *alias = dyn_cast_or_null<DIDerivedType>(type)) {
		if (alias->getTag() == dwarf::DW_TAG_pointer_type)
			return nullptr;
		type = alias->getBaseType();
	}
	if (!type || type->isForwardDecl())
		return nullptr;
	if (type->getTag() != dwarf::DW_TAG_structure_type &&
	    type->getTag() != dwarf::DW_TAG_union_type)
		return nullptr;
	return cast<DICompositeType>(type);
}

Structures structures_of(const Module &unit)
{
	DebugInfoFinder finder;
	Structures known;

	finder.processModule(unit);
	for (const DIType *type : finder.types()) {
		const DICompositeType *found = as_structure(type);

		/* A structure with no tag goes by its typedef. */
		if (found && type->getTag() != dwarf::DW_TAG_member && !type->getName().empty() &&
		    (found == type || found->getName().empty()))
			known.try_emplace(type->getName(), found);
	}
	return known;
}

static std::string join(StringRef outer, StringRef inner)
{
	return (outer + (outer.empty() || inner.empty() ? "" : ".") + inner).str();
}

/*
 * The first member that is those bits or, unless @exact, has the first of them.
 * The code does not say which member of a union it means.
 */
static std::string member(const DICompositeType *type, uint64_t start, uint64_t bits, bool exact)
{
	for (const DINode *element : type->getElements()) {
		auto *each = dyn_cast<DIDerivedType>(element);

		if (!each || start < each->getOffsetInBits())
			continue;

		uint64_t within = start - each->getOffsetInBits(), size = each->getSizeInBits();
		const DICompositeType *inner = as_structure(each->getBaseType());

		/* A flexible array has no size. */
		if (size && within >= size)
			continue;
		if (!each->getName().empty() && !within && size == bits)
			return each->getName().str();
		if (inner && inner->getName().empty()) {
			if (std::string rest = member(inner, within, bits, exact); !rest.empty())
				return join(each->getName(), rest);
		} else if (!exact) {
			return each->getName().str();
		}
	}
	return "";
}

/* Clang's names are "struct.TAG" and "union.TAG", with a number if two are alike. */
static std::pair<StringRef, StringRef> keyword_and_tag(const Type *type)
{
	auto *structure = dyn_cast<StructType>(type);

	if (!structure || !structure->hasName())
		return {};

	auto [keyword, rest] = structure->getName().split('.');

	return { keyword, rest.split('.').first };
}

/* Whether @step selects a part of an object, and that part is an @inner or may hold one. */
static bool selects(const GEPOperator *step, const Type *inner)
{
	auto *index = step->hasIndices() ? dyn_cast<ConstantInt>(*step->idx_begin()) : nullptr;
	const Type *part = step->getResultElementType();

	return index && index->isZero() && step->getSourceElementType()->isAggregateType() &&
	       (!inner || part == inner || keyword_and_tag(part).first == "union");
}

/* The offset of that part. All elements of an array count as the first. */
static uint64_t offset_of(const GEPOperator *step, const DataLayout &layout)
{
	uint64_t offset = 0;

	for (auto it = gep_type_begin(step); it != gep_type_end(step); ++it)
		if (StructType *type = it.getStructTypeOrNull())
			offset += layout.getStructLayout(type)->getElementOffset(
				cast<ConstantInt>(it.getOperand())->getZExtValue());
	return offset;
}

std::string field_name(const Structures &known, const DataLayout &layout, const Value *address,
		       uint64_t size)
{
	std::string root, path;
	Type *inner = nullptr;
	uint64_t offset = 0;

	for (auto *step = dyn_cast<GEPOperator>(address); step && selects(step, inner);
	     step = dyn_cast<GEPOperator>(step->getPointerOperand())) {
		inner = step->getSourceElementType();
		/* An element of an array has one name, whichever array it is in. */
		if (inner->isArrayTy() && !root.empty())
			break;
		offset += offset_of(step, layout);

		StringRef tag = keyword_and_tag(inner).second;
		const DICompositeType *type = known.lookup(tag);

		if (!type)
			continue;

		std::string name = member(type, offset * 8, size * 8, true);

		path = join(name.empty() ? member(type, offset * 8, size * 8, false) : name, path);
		root = tag.str();
		offset = 0;
		size = layout.getTypeAllocSize(inner);
	}
	return join(root, path);
}
