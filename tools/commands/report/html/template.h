/* The page before and after its data, which bundle.py makes from page/. Both end in a zero. */
#ifndef TF_HTML_TEMPLATE_H
#define TF_HTML_TEMPLATE_H

extern const unsigned char tf_page_head[], tf_page_tail[];

#endif
