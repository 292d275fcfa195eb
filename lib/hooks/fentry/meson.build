if tuned
  assembly_src += files('hooks.c')
endif
