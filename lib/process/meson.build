hook_src += files('children.c', 'excluded.c', 'module.c', 'rule_index.c', 'signal_stack.c', 'timed.c')
core_src += files('calibrate.c', 'launcher.c', 'self.c', 'wakeup.c', 'warnings.c')
