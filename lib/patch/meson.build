hook_src += files('muted.c')
runtime_src += files('patch.c')

have_sleds = get_option('xray').require(tuned,
  error_message: 'Sleds need x86-64 and -Dportable=false').allowed()
if have_sleds
  runtime_src += files('fentry_map.c', 'sleds.c', 'xray_map.c', '../arch/x86_64/instruction.c',
    '../arch/x86_64/patch/fentry_sled.c', '../arch/x86_64/patch/xray_sled.c')
endif
runtime_args += '-DTF_SLEDS=@0@'.format(have_sleds ? 1 : 0)
