/* `tracefit report --html`: a trace as one page that works offline. The files of this folder
 * reduce the trace to a JSON document of bounded size; those in page/ display it. */
#ifndef TF_HTML_HTML_H
#define TF_HTML_HTML_H

#include <stdbool.h>

/* `directory` may also be an .otf2 file. Returns the exit status, having explained a failure. */
int tf_html_write(const char *directory, const char *file, bool replace);

#endif
