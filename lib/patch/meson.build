hook_src += files('muted.c')
runtime_src += files('patch.c')

have_xray = get_option('xray').require(tuned,
  error_message: 'XRay hooks need x86-64 and -Dportable=false').allowed()
if have_xray
  runtime_src += files('sleds.c', '../arch/x86_64/patch/encoding.c')
endif
runtime_args += '-DTF_XRAY=@0@'.format(have_xray ? 1 : 0)
