#include "binary/instruction.h"

#include <capstone/capstone.h>
#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/map.h"

#define BIT(number) (1U << (number))
#define CALL_CLOBBERS                                                                              \
	(BIT(CPU_AX) | BIT(CPU_CX) | BIT(CPU_DX) | BIT(CPU_SI) | BIT(CPU_DI) | BIT(CPU_R8) |       \
	 BIT(CPU_R9) | BIT(CPU_R10) | BIT(CPU_R11))
#define PREFIX_ADDRESS_SIZE 0x67
#define REMEMBERED 32768

#define NUMBERED(n)                                                                                \
	{                                                                                          \
		X86_REG_R##n, X86_REG_R##n##D, X86_REG_R##n##W, X86_REG_R##n##B                    \
	}

static const x86_reg register_names[CPU_REGISTERS][5] = {
	{X86_REG_RAX, X86_REG_EAX, X86_REG_AX, X86_REG_AL, X86_REG_AH},
	{X86_REG_RCX, X86_REG_ECX, X86_REG_CX, X86_REG_CL, X86_REG_CH},
	{X86_REG_RDX, X86_REG_EDX, X86_REG_DX, X86_REG_DL, X86_REG_DH},
	{X86_REG_RBX, X86_REG_EBX, X86_REG_BX, X86_REG_BL, X86_REG_BH},
	{X86_REG_RSP, X86_REG_ESP, X86_REG_SP, X86_REG_SPL},
	{X86_REG_RBP, X86_REG_EBP, X86_REG_BP, X86_REG_BPL},
	{X86_REG_RSI, X86_REG_ESI, X86_REG_SI, X86_REG_SIL},
	{X86_REG_RDI, X86_REG_EDI, X86_REG_DI, X86_REG_DIL},
	NUMBERED(8),
	NUMBERED(9),
	NUMBERED(10),
	NUMBERED(11),
	NUMBERED(12),
	NUMBERED(13),
	NUMBERED(14),
	NUMBERED(15),
};

/* An instruction as it would be at address 0. */
struct remembered {
	uint64_t bytes;
	struct instruction instruction;
};

struct decoder {
	csh handle;
	cs_insn *decoded;
	uint8_t sizes[1 << 16]; /* by first two bytes: a bit for each size that such an instruction
				   has had */
	struct remembered remembered[REMEMBERED];
};

static uint8_t register_numbers[X86_REG_ENDING];
static pthread_key_t decoder_key;

static void decoder_free(void *pointer)
{
	struct decoder *decoder = pointer;

	cs_free(decoder->decoded, 1);
	cs_close(&decoder->handle);
	free(decoder);
}

static void prepare(void)
{
	memset(register_numbers, CPU_NONE, sizeof(register_numbers));
	for (int number = 0; number < CPU_REGISTERS; number++) {
		for (size_t i = 0; i < COUNT_OF(register_names[0]) && register_names[number][i];
		     i++)
			register_numbers[register_names[number][i]] = (uint8_t)number;
	}
	pthread_key_create(&decoder_key, decoder_free);
}

static struct decoder *this_threads_decoder(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct decoder *decoder;

	pthread_once(&once, prepare);
	decoder = pthread_getspecific(decoder_key);
	if (decoder)
		return decoder;
	decoder = alloc_zeroed(1, sizeof(*decoder));
	cs_open(CS_ARCH_X86, CS_MODE_64, &decoder->handle);
	cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
	decoder->decoded = alloc_checked(cs_malloc(decoder->handle));
	pthread_setspecific(decoder_key, decoder);
	return decoder;
}

static uint8_t number_of(unsigned name)
{
	return name < X86_REG_ENDING ? register_numbers[name] : CPU_NONE;
}

static void describe_operands(const cs_insn *decoded, struct instruction *instruction)
{
	const cs_detail *detail = decoded->detail;
	unsigned written = 0;

	for (int i = 0; i < detail->regs_write_count; i++)
		written |= BIT(number_of(detail->regs_write[i]));
	for (int i = 0; i < detail->x86.op_count; i++) {
		const cs_x86_op *operand = &detail->x86.operands[i];

		if (operand->type == X86_OP_IMM) {
			instruction->target = (uint64_t)operand->imm;
		} else if (operand->type == X86_OP_REG) {
			/* Capstone leaves some accesses unstated. */
			if (operand->access & CS_AC_WRITE || (!operand->access && i == 0))
				written |= BIT(number_of(operand->reg));
			if (i == 0) {
				instruction->destination = number_of(operand->reg);
				instruction->width = operand->size;
			} else {
				instruction->source = number_of(operand->reg);
			}
		} else if (operand->type == X86_OP_MEM && !operand->mem.index &&
			   !operand->mem.segment) {
			instruction->width = operand->size;
			instruction->displacement = (int32_t)operand->mem.disp;
			instruction->base = number_of(operand->mem.base);
			instruction->is_rip_relative = operand->mem.base == X86_REG_RIP;
			if (!operand->mem.base)
				instruction->fixed_address = (uint64_t)operand->mem.disp;
		}
	}
	instruction->written = (uint16_t)written;
}

static enum operation move_operation(const cs_x86_op *operands)
{
	if (operands[0].type == X86_OP_MEM)
		return OP_STORE;
	if (operands[1].type == X86_OP_MEM)
		return OP_LOAD;
	return operands[1].type == X86_OP_IMM ? OP_CONSTANT : OP_MOVE;
}

static enum operation operation_of(const cs_insn *decoded, struct instruction *instruction)
{
	const cs_x86_op *operands = decoded->detail->x86.operands;
	bool is_direct = operands[0].type == X86_OP_IMM;

	switch (decoded->id) {
	case X86_INS_NOP:
	case X86_INS_ENDBR64:
		return OP_NOP;
	case X86_INS_JMP:
		return is_direct ? OP_JUMP : OP_INDIRECT_JUMP;
	case X86_INS_CALL:
		return is_direct ? OP_CALL : OP_INDIRECT_CALL;
	case X86_INS_RET:
		return OP_RETURN;
	case X86_INS_UD2:
	case X86_INS_HLT:
	case X86_INS_INT3:
		return OP_HALT;
	case X86_INS_PUSH:
		return OP_PUSH;
	case X86_INS_POP:
		return OP_POP;
	case X86_INS_LEAVE:
		return OP_LEAVE;
	case X86_INS_LEA:
		return OP_ADDRESS;
	case X86_INS_MOV:
	case X86_INS_MOVABS:
		return move_operation(operands);
	case X86_INS_XOR:
		return instruction->source != CPU_NONE &&
				       instruction->source == instruction->destination
			       ? OP_CONSTANT
			       : OP_OTHER;
	case X86_INS_SUB:
		instruction->target = -instruction->target;
		/* fall through */
	case X86_INS_ADD:
		return operands[0].type == X86_OP_REG && operands[1].type == X86_OP_IMM ? OP_ADD
											: OP_OTHER;
	default:
		break;
	}
	if (is_direct &&
	    memchr(decoded->detail->groups, CS_GRP_JUMP, decoded->detail->groups_count))
		return OP_BRANCH;
	return OP_OTHER;
}

static bool is_relative(const struct instruction *instruction)
{
	return instruction_is_direct_jump(instruction) || instruction->operation == OP_CALL;
}

/* Follows arch/x86/kernel/uprobes.c, as of the oldest kernel that we support. */
static void describe_probing(const uint8_t *bytes, struct instruction *instruction)
{
	static const uint8_t refused_prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0xf0, 0x62, 0xc4, 0xc5};
	static const uint8_t harmless_prefixes[] = {0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
	const uint8_t *opcode = bytes, *last = bytes + instruction->size - 1;

	while (opcode < last && memchr(harmless_prefixes, *opcode, sizeof(harmless_prefixes)))
		opcode++;
	instruction->probeable = instruction->operation != OP_HALT &&
				 !memchr(refused_prefixes, *opcode, sizeof(refused_prefixes));
	if (is_relative(instruction)) {
		bool is_near_branch = opcode[0] == 0x0f;

		if (is_near_branch || (opcode[0] & 0xf0) == 0x70)
			instruction->condition = opcode[is_near_branch] & 0xf;
		/* That leaves out LOOP and JRCXZ, and the operand-size prefix. */
		instruction->emulated = instruction->probeable &&
					(opcode == bytes || (opcode == bytes + 1 &&
							     bytes[0] == PREFIX_ADDRESS_SIZE)) &&
					(instruction->operation != OP_BRANCH ||
					 instruction->condition != CONDITION_ALWAYS);
		instruction->probeable = instruction->emulated;
	} else if (instruction->size == 1) {
		instruction->emulated = bytes[0] == 0x90 || (bytes[0] & 0xf8) == 0x50;
	} else {
		instruction->emulated =
			instruction->size == 2 && bytes[0] == 0x41 && (bytes[1] & 0xf8) == 0x50;
	}
}

static bool decode_at_zero(struct decoder *decoder, const uint8_t *bytes, size_t size,
			   struct instruction *instruction)
{
	const uint8_t *next = bytes;
	uint64_t address = 0;
	int32_t last = 0;

	*instruction = (struct instruction){
		.condition = CONDITION_ALWAYS,
		.destination = CPU_NONE,
		.source = CPU_NONE,
		.base = CPU_NONE,
	};
	if (!cs_disasm_iter(decoder->handle, &next, &size, &address, decoder->decoded))
		return false;
	instruction->size = (uint8_t)decoder->decoded->size;
	describe_operands(decoder->decoded, instruction);
	instruction->operation = operation_of(decoder->decoded, instruction);
	if (instruction_is_call(instruction))
		instruction->written = CALL_CLOBBERS;
	describe_probing(bytes, instruction);
	if (instruction->size > sizeof(last))
		memcpy(&last, bytes + instruction->size - sizeof(last), sizeof(last));
	if (is_relative(instruction))
		instruction->ends_in_offset =
			instruction->emulated && instruction->size > sizeof(last);
	else if (instruction->operation == OP_ADDRESS || instruction->operation == OP_LOAD)
		instruction->ends_in_offset =
			last == instruction->displacement && last != (int8_t)last &&
			(instruction->base != CPU_NONE || instruction->is_rip_relative);
	return true;
}

static uint64_t first_bytes(uint64_t word, unsigned count)
{
	return count < sizeof(word) ? word & ((UINT64_C(1) << 8 * count) - 1) : word;
}

static struct remembered *slot_for(struct decoder *decoder, uint64_t word, unsigned count)
{
	return &decoder->remembered[hash_mix(count, first_bytes(word, count)) % REMEMBERED];
}

/* How many of its bytes say what an instruction is. */
static unsigned telling_bytes(const struct instruction *instruction)
{
	return instruction->size - (instruction->ends_in_offset ? 4U : 0);
}

/*
 * Capstone formats every instruction as text, which would make attaching to PyTorch take seconds.
 * Code repeats itself, and no instruction starts with another, so most can be recalled by their
 * bytes.
 */
static bool recall_or_decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
	struct decoder *decoder = this_threads_decoder();
	uint64_t word = 0;
	uint8_t *sizes;
	unsigned count;

	memcpy(&word, bytes, MIN(size, sizeof(word)));
	sizes = &decoder->sizes[bytes[0] == 0xe8 || bytes[0] == 0xe9 ? bytes[0] : (uint16_t)word];
	for (unsigned left = *sizes; left; left &= left - 1) {
		const struct remembered *slot =
			slot_for(decoder, word, count = (unsigned)__builtin_ctz(left) + 1);

		if (slot->bytes == first_bytes(word, count) &&
		    telling_bytes(&slot->instruction) == count && slot->instruction.size <= size) {
			*instruction = slot->instruction;
			return true;
		}
	}
	if (!decode_at_zero(decoder, bytes, size, instruction))
		return false;
	count = telling_bytes(instruction);
	if (count && count <= sizeof(word)) {
		*slot_for(decoder, word, count) =
			(struct remembered){first_bytes(word, count), *instruction};
		*sizes |= (uint8_t)(1 << (count - 1));
	}
	return true;
}

bool instruction_decode(const uint8_t *bytes, size_t size, uint64_t address,
			struct instruction *instruction)
{
	int32_t offset;

	if (!size || !recall_or_decode(bytes, size, instruction))
		return false;
	if (instruction->ends_in_offset) {
		memcpy(&offset, bytes + instruction->size - sizeof(offset), sizeof(offset));
		if (is_relative(instruction))
			instruction->target = instruction->size + (uint64_t)offset;
		else
			instruction->displacement = offset;
	}
	instruction->address = address;
	if (is_relative(instruction))
		instruction->target += address;
	if (instruction->is_rip_relative)
		instruction->fixed_address =
			address + instruction->size + (uint64_t)instruction->displacement;
	return true;
}
