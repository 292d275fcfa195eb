vocabulary_src = files('vocabulary.c', '../base/assert.c')
