tool_src += files('client.c', 'ctl.c', 'gather.c', 'script.c', 'show.c',
  '../../../lib/base/strbuf.c')
