/*
 * The symbols that hide MPI's. C programs call MPI_X, and Open MPI's Fortran bindings call PMPI_X,
 * so both are wrapped. The Fortran names are wrapped only to learn where the program called them.
 * The symbols are weak, since intercept.c has quicker ones for the most frequent calls.
 */
#include "wrappers/intercept.h"

#ifdef __x86_64__

/*
 * Two thousand C functions would take 400 kB and much of the build's time. Here each wrapper has
 * three instructions, and one routine for each handler copies the arguments into an array.
 */
/* clang-format off */
#define PUSH(operand) "pushq " operand "\n.cfi_adjust_cfa_offset 8\n"
#define PUSH_TWO PUSH("80(%rsp)") PUSH("80(%rsp)")
#define GATHER(handler) \
	".type " #handler "_arguments, @function\n" #handler "_arguments:\n.cfi_startproc\n" \
	PUSH("$0") PUSH_TWO PUSH_TWO PUSH_TWO PUSH_TWO \
	PUSH("%r9") PUSH("%r8") PUSH("%rcx") PUSH("%rdx") PUSH("%rsi") PUSH("%rdi") PUSH("$0") \
	"movzwl %r11w, %edi\n" \
	"shrl $16, %r11d\n" \
	"movl %r11d, %esi\n" \
	"movq %rsp, %rdx\n" \
	"movq 136(%rsp), %rcx\n" \
	"call " #handler "\n" \
	"addq $128, %rsp\n.cfi_adjust_cfa_offset -128\n" \
	"ret\n.cfi_endproc\n" \
	".size " #handler "_arguments, . - " #handler "_arguments\n"

__asm__(".text\n" GATHER(rp_intercept) GATHER(rp_note_fortran_site) ".set .Lrow, 0\n");

#define WRAPPER(symbol, Name, spelling, handler) \
	__asm__(".weak " #symbol "\n.type " #symbol ", @function\n" #symbol ":\n.cfi_startproc\n" \
	        "endbr64\n" \
	        "movl $(" #spelling " << 16 | .Lrow), %r11d\n" \
	        "call " #handler "_arguments\n" \
	        "ret\n.cfi_endproc\n" \
	        ".size " #symbol ", . - " #symbol "\n");
#define NEXT_ROW __asm__(".set .Lrow, .Lrow + 1\n");
/* clang-format on */

#else

#define WRAPPER(symbol, Name, spelling, handler)                                                   \
	RP_EXPORT __attribute__((weak)) rp_any_call symbol;                                        \
	int symbol(RP_PARAMETERS)                                                                  \
	{                                                                                          \
		return handler(RP_ROW_##Name, spelling,                                            \
		               (rp_word[]){0, a, b, c, d, e, f, g, h, i, j, k, l, m, n},           \
		               __builtin_return_address(0));                                       \
	}
#define NEXT_ROW

#endif

/* The numbers are those of enum rp_spelling. */
#define RP_CALL(Name, name, ...)                                                                   \
	WRAPPER(MPI_##Name, Name, 0, rp_intercept)                                                 \
	WRAPPER(PMPI_##Name, Name, 1, rp_intercept)                                                \
	WRAPPER(MPI_##Name##_c, Name, 4, rp_intercept)                                             \
	WRAPPER(PMPI_##Name##_c, Name, 5, rp_intercept)                                            \
	WRAPPER(mpi_##name##_, Name, 6, rp_note_fortran_site)                                      \
	WRAPPER(mpi_##name##_f08_, Name, 7, rp_note_fortran_site)                                  \
	WRAPPER(mpi_##name##_f08ts_, Name, 8, rp_note_fortran_site)                                \
	WRAPPER(mpi_##name##_f08ts_large_, Name, 9, rp_note_fortran_site)                          \
	WRAPPER(mpi_##name##_c_f08ts_, Name, 10, rp_note_fortran_site)                             \
	NEXT_ROW

#define RP_EXTENSION(Name)                                                                         \
	WRAPPER(MPIX_##Name, Name, 2, rp_intercept)                                                \
	WRAPPER(PMPIX_##Name, Name, 3, rp_intercept)

#define RP_LOCAL_CALL(Name, name) NEXT_ROW

#include "record/mpi_calls.def"
