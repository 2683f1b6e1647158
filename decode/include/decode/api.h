/* Brackets for public declarations. Whatever lies outside them is hidden in the shared libraries.
 */
#ifndef DECODE_API_H
#define DECODE_API_H

#ifdef __cplusplus
#define HEAP_API_BEGIN _Pragma("GCC visibility push(default)") extern "C" {
#define HEAP_API_END                                                                               \
    }                                                                                              \
    _Pragma("GCC visibility pop")
#else
#define HEAP_API_BEGIN _Pragma("GCC visibility push(default)")
#define HEAP_API_END _Pragma("GCC visibility pop")
#endif

#endif
