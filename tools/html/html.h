/* `tracefit report --html`: a trace as one page that works offline. The files of this folder
 * reduce the trace to a JSON document of bounded size; those in page/ display it. */
#ifndef TF_HTML_HTML_H
#define TF_HTML_HTML_H

/* `directory` may also be an .otf2 file. An existing `file` is replaced, so ask tf_output_is_free
 * first. Returns the exit status, after saying why if it is not 0. */
int tf_html_write(const char *directory, const char *file);

#endif
