/* Turns the rules of the config file and of tracefit_rule into the rule set that hooks read. All
 * of it calls libc. */
#ifndef TF_MONITOR_CONTROL_RULE_SET_H
#define TF_MONITOR_CONTROL_RULE_SET_H

#include "settings/config.h"

/* Takes the config over and puts it in force, with the caps in tf_detail_caps. The file's
 * rules replace those that it had, and come before the program's; a rule of the program replaces
 * its earlier one for the same pattern. False with a reason if nothing has changed. */
bool tf_rule_set_add(struct tf_config *config, bool is_file, struct tf_error error);

/* Matches the functions of new instrumented modules against the rules, before any is patched. */
void tf_rule_set_add_modules(void);

/* Frees rule sets that are no longer in force, if nobody reads them. */
void tf_rule_set_collect(void);

/* Warns of rules that no region has matched: most likely a name is misspelt. */
void tf_rule_set_report_unmatched(void);

/* How many rules are in force. Safe anywhere. */
uint32_t tf_rule_set_rule_count(void);

#endif
