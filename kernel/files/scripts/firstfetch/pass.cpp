// SPDX-License-Identifier: GPL-2.0
/*
 * Has each read that may be of a shared page call kernel/firstfetch_mapped.c.
 *
 * The calls go in before any optimisation, because that merges reads which
 * another compiler may keep apart. They are plain calls, so KASAN can
 * instrument the same object afterwards.
 */
#include "fields.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

using namespace llvm;

namespace {

/* Both take the source, the value or the destination, the place and the caller. */
constexpr StringLiteral load_hook = "firstfetch_mapped_load";
constexpr StringLiteral copy_hook = "firstfetch_mapped_copy";
enum Argument { SOURCE, RESULT, PLACE };

constexpr uint64_t page_size = 4096;

/* As enum firstfetch_access and struct firstfetch_place. */
enum Access : uint8_t { PLAIN, COPY, ONCE };
struct Place {
	Access how;
	uint64_t size;
	uint32_t hole_start = 0, hole_len = 0;
};

/* Whether user space could have the object at @address mapped. */
bool may_be_shared(const Value *address)
{
	const Value *object = getUnderlyingObject(address, 0);

	if (auto *global = dyn_cast<GlobalVariable>(object))
		return !global->isConstant() && global->getAlign().valueOrOne() >= page_size;
	return !address->getType()->getPointerAddressSpace() && !isa<AllocaInst>(object);
}

bool may_call_out(const Function &function)
{
	return !function.hasFnAttribute(Attribute::Naked) &&
	       !function.hasFnAttribute(Attribute::DisableSanitizerInstrumentation) &&
	       function.getSection() != ".noinstr.text" && function.getSection() != ".cpuidle.text";
}

CallInst *as_hook(Instruction &instruction)
{
	auto *call = dyn_cast<CallInst>(&instruction);
	const Function *callee = call ? call->getCalledFunction() : nullptr;

	return callee && is_contained({ load_hook, copy_hook }, callee->getName()) ? call : nullptr;
}

/* Its address identifies one read in the source, so it is never merged with its like. */
GlobalVariable *new_place(Module &unit, Constant *contents)
{
	auto *place = new GlobalVariable(unit, contents->getType(), true,
					 GlobalValue::PrivateLinkage, contents, "firstfetch.place");
	GlobalValue::SanitizerMetadata without_redzone;

	without_redzone.NoAddress = true;
	place->setSanitizerMetadata(without_redzone);
	place->setAlignment(Align(4));
	return place;
}

class Instrumenter {
	Module &unit;
	const DataLayout &layout;
	const Structures known;
	IRBuilder<> code;

	void go_after(Instruction &read)
	{
		code.SetInsertPoint(read.getNextNode());
		code.SetCurrentDebugLocation(read.getDebugLoc());
	}

	/* A load's hook returns the value to use. A copy's has a length, and may change the copy. */
	Value *call_hook(Value *source, Value *result, Value *len, const Place &place)
	{
		LLVMContext &context = unit.getContext();
		Constant *contents = ConstantStruct::getAnon(
			{ code.getInt32(place.hole_start), code.getInt32(place.hole_len),
			  code.getInt8(len ? 0 : place.size), code.getInt8(place.how),
			  ConstantDataArray::getString(
				  context, field_name(known, layout, source, place.size)) },
			true);
		SmallVector<Value *> arguments = {
			source, result, new_place(unit, contents),
			code.CreateIntrinsic(Intrinsic::returnaddress, {}, code.getInt32(0))
		};

		if (len)
			arguments.push_back(code.CreateZExtOrTrunc(len, code.getInt64Ty()));

		auto types = map_to_vector(arguments, [](Value *it) { return it->getType(); });
		Type *returned = len ? code.getVoidTy() : code.getInt64Ty();
		CallInst *call = code.CreateCall(
			unit.getOrInsertFunction(len ? copy_hook : load_hook,
						 FunctionType::get(returned, types, false)),
			arguments);

		/* The optimiser treats the code around it as it did, but keeps each call apart. */
		call->setMemoryEffects(MemoryEffects::inaccessibleOrArgMemOnly());
		call->addParamAttr(SOURCE, Attribute::ReadNone);
		call->addParamAttr(SOURCE, Attribute::NoCapture);
		if (len)
			call->addParamAttr(RESULT, Attribute::NoCapture);
		for (auto kind : { Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoMerge })
			call->addFnAttr(kind);
		call->addFnAttr(Attribute::get(context, "call-inline-cost", "0"));
		call->setTailCallKind(CallInst::TCK_NoTail);
		return call;
	}

	/*
	 * Code that has checked a field may copy the whole structure, and at once
	 * overwrite that field of the copy. Those bytes have no second use.
	 */
	void find_hole(Instruction &copy, Value *destination, Place &place)
	{
		Instruction *next = copy.getNextNode();

		while (next && !next->mayReadOrWriteMemory())
			next = next->getNextNode();

		auto *store = dyn_cast_or_null<StoreInst>(next);

		if (!store)
			return;
		if (auto start = store->getPointerOperand()->getPointerOffsetFrom(destination, layout);
		    start && isUInt<32>(*start)) {
			place.hole_start = *start;
			place.hole_len = layout.getTypeStoreSize(store->getAccessType());
		}
	}

	/* There is no @destination if the bytes are only looked at. */
	void copy(Instruction &read, Value *destination, Value *source, Value *len)
	{
		auto *fixed = dyn_cast<ConstantInt>(len);
		auto place = Place{ COPY, fixed ? fixed->getZExtValue() : 0 };

		if (!source->getType()->isPointerTy() || !len->getType()->isIntegerTy() ||
		    !may_be_shared(source))
			return;
		if (destination && destination->getType() == code.getPtrTy())
			find_hole(read, destination, place);
		else
			destination = ConstantPointerNull::get(code.getPtrTy());
		go_after(read);
		call_hook(source, destination, len, place);
	}

	void load(LoadInst &read)
	{
		Value *source = read.getPointerOperand();
		Type *type = read.getType();
		uint64_t size = layout.getTypeStoreSize(type);

		if (!may_be_shared(source))
			return;
		if (!type->isIntOrPtrTy() || size > sizeof(uint64_t))
			return copy(read, nullptr, source, code.getInt64(size));

		auto uses = to_vector(make_pointer_range(read.uses()));
		bool is_pointer = type->isPointerTy();

		go_after(read);

		Value *value = is_pointer ? code.CreatePtrToInt(&read, code.getInt64Ty()) :
					    code.CreateZExt(&read, code.getInt64Ty());

		value = call_hook(source, value, nullptr, { read.isSimple() ? PLAIN : ONCE, size });
		value = is_pointer ? code.CreateIntToPtr(value, type) : code.CreateTrunc(value, type);
		for (Use *use : uses)
			use->set(value);
	}

	/* The library functions that read on their caller's behalf, and structures passed whole. */
	void call(CallInst &read)
	{
		const Function *callee = read.getCalledFunction();
		StringRef name = callee && read.arg_size() >= 3 ? callee->getName().ltrim('_') : "";
		auto argument = [&](unsigned int index) { return read.getArgOperand(index); };

		name.consume_front("asan_");
		if (isa<MemTransferInst>(read) || name == "memcpy" || name == "memmove") {
			copy(read, argument(0), argument(1), argument(2));
		} else if (name == "kmemdup_noprof" || name == "kvmemdup_noprof") {
			copy(read, &read, argument(0), argument(1));
		} else if (name == "memcmp" || name == "bcmp") {
			copy(read, nullptr, argument(0), argument(2));
			copy(read, nullptr, argument(1), argument(2));
		}
		for (unsigned int index = 0; index < read.arg_size(); index++)
			if (Type *type = read.getParamByValType(index))
				copy(read, nullptr, argument(index),
				     code.getInt64(layout.getTypeAllocSize(type)));
	}

public:
	explicit Instrumenter(Module &unit)
		: unit(unit), layout(unit.getDataLayout()), known(structures_of(unit)),
		  code(unit.getContext())
	{
	}

	void run(Function &function)
	{
		for (Instruction *each : to_vector(make_pointer_range(instructions(function)))) {
			if (auto *read = dyn_cast<LoadInst>(each))
				load(*read);
			else if (auto *read = dyn_cast<CallInst>(each))
				call(*read);
		}
	}
};

struct Instrument : PassInfoMixin<Instrument> {
	PreservedAnalyses run(Module &unit, ModuleAnalysisManager &)
	{
		Instrumenter instrumenter(unit);

		for (Function &function : unit)
			if (may_call_out(function))
				instrumenter.run(function);
		return PreservedAnalyses::none();
	}
};

/*
 * Inlining shows many reads to be of the stack or of constants. Their calls
 * go, since BUILD_BUG_ON() and its like need such values to be folded.
 */
struct Prune : PassInfoMixin<Prune> {
	PreservedAnalyses run(Function &function, FunctionAnalysisManager &)
	{
		bool keeps_some = may_call_out(function);
		PreservedAnalyses preserved = PreservedAnalyses::all();

		for (Instruction &each : make_early_inc_range(instructions(function))) {
			CallInst *hook = as_hook(each);

			if (!hook || (keeps_some && may_be_shared(hook->getArgOperand(SOURCE))))
				continue;
			if (!hook->use_empty())
				hook->replaceAllUsesWith(hook->getArgOperand(RESULT));
			hook->eraseFromParent();
			preserved = PreservedAnalyses::allInSet<CFGAnalyses>();
		}
		return preserved;
	}
};

/*
 * A helper that is inlined twice makes two reads, and each gets a place of its
 * own. The copies that unrolling makes of a read keep the same one.
 */
struct Separate : PassInfoMixin<Separate> {
	PreservedAnalyses run(Module &unit, ModuleAnalysisManager &)
	{
		DenseMap<std::pair<GlobalVariable *, DILocation *>, GlobalVariable *> places;

		for (Function &function : unit)
			for (Instruction &each : instructions(function)) {
				CallInst *hook = as_hook(each);
				DILocation *site = hook && hook->getDebugLoc() ?
					hook->getDebugLoc().getInlinedAt() : nullptr;
				auto *shared = site ?
					dyn_cast<GlobalVariable>(hook->getArgOperand(PLACE)) : nullptr;

				if (!shared)
					continue;

				GlobalVariable *&own = places[{ shared, site }];

				own = own ?: new_place(unit, shared->getInitializer());
				hook->setArgOperand(PLACE, own);
			}
		return PreservedAnalyses::none();
	}
};

void add_passes(PassBuilder &builder)
{
	builder.registerPipelineStartEPCallback([](ModulePassManager &passes, auto...) {
		passes.addPass(createModuleToFunctionPassAdaptor(PromotePass()));
		passes.addPass(Instrument());
	});
	builder.registerPeepholeEPCallback([](FunctionPassManager &passes, auto...) {
		passes.addPass(Prune());
	});
	builder.registerOptimizerLastEPCallback([](ModulePassManager &passes, auto...) {
		passes.addPass(createModuleToFunctionPassAdaptor(Prune()));
		passes.addPass(Separate());
	});
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo()
{
	return { LLVM_PLUGIN_API_VERSION, "firstfetch", "1", add_passes };
}
