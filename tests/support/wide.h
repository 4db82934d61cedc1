/* A scalar in extended precision, for references. */
#pragma once

#include "support.h"

#if SALVO_COMPLEX
typedef long double _Complex Wide;
#define WideAbs cabsl
#else
typedef long double Wide;
#define WideAbs fabsl
#endif
