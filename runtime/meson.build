# libhrt
