tool_src += files('client.c', 'ctl.c', 'diagnose.c', 'gather.c', 'launcher.c', 'script.c',
  'show.c', '../../../lib/base/strbuf.c')
