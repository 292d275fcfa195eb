/* Says which parallel regions ran on a libgomp without passing our entry points. */
#ifndef TF_HOOKS_OPENMP_GOMP_UNSEEN_H
#define TF_HOOKS_OPENMP_GOMP_UNSEEN_H

/* It knows only the objects that are loaded now. */
void tf_gomp_warn_of_unseen(void);

#endif
