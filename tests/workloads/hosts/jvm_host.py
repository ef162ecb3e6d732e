"""Starts the JVM whose library is the argument, and calls Hot.middle() from hot.py's loop."""

import ctypes
import sys
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_long, c_void_p

import hot

JNI_VERSION = 0x10008
FIND_CLASS, GET_STATIC_METHOD, CALL_STATIC_LONG = 6, 113, 137

env = c_void_p()
ctypes.CDLL(sys.argv[1]).JNI_CreateJavaVM(byref(c_void_p()), byref(env), (c_int * 6)(JNI_VERSION))
table = ctypes.cast(env, POINTER(POINTER(c_void_p)))[0]
owner = CFUNCTYPE(c_void_p, c_void_p, c_char_p)(table[FIND_CLASS])(env, b"Hot")
method = CFUNCTYPE(c_void_p, c_void_p, c_void_p, c_char_p, c_char_p)(table[GET_STATIC_METHOD])(
    env, owner, b"middle", b"(I)J")
call = CFUNCTYPE(c_long, c_void_p, c_void_p, c_void_p, POINTER(c_long))(table[CALL_STATIC_LONG])


def call_java():
    call(env, owner, method, byref(c_long(100000)))


hot.middle = call_java
hot.serve()
