/* A 32-bit program that needs no 32-bit C library. It says "ready" and spins until killed. */
	.globl _start
	.type _start, @function
_start:
	movl $4, %eax
	movl $1, %ebx
	movl $ready, %ecx
	movl $6, %edx
	int $0x80
	call spin32
	.size _start, . - _start

	.type spin32, @function
spin32:
	jmp spin32
	.size spin32, . - spin32

	.section .rodata
ready:
	.ascii "ready\n"

	.section .note.GNU-stack, "", @progbits
