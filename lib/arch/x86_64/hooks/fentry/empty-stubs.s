# tracefit-gcc.specs has the assembler read this before GCC's output, so that an object with sleds
# also links without tracefit. The stubs of libtracefit-module.a take the place of this one.
    .ifndef tracefit_module_enter
    .pushsection .text.tracefit_module_enter, "ax", @progbits
    .weak tracefit_module_enter, __return__
    .hidden tracefit_module_enter, __return__
tracefit_module_enter:
__return__:
    .byte 0xc3 # ret. For an instruction, the assembler would begin a line table of its own.
    .popsection
    .endif
