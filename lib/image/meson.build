vocabulary_src = files('vocabulary.c')
