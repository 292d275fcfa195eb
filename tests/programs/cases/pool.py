"""Calls a library in the workers of a pool. Usage: pool.py START_METHOD early|late LIBRARY"""
import ctypes
import multiprocessing
import sys


def job(library):
    ctypes.CDLL(library).plugin_raise(0)


if __name__ == "__main__":
    _, method, when, library = sys.argv
    if when == "early":
        ctypes.CDLL(library)
    pool = multiprocessing.get_context(method).Pool(2)
    pool.map(job, [library] * 8)
    pool.close()
    pool.join()
