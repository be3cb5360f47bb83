/* expat.h, with the same names in every release that is supported. */
#ifndef UTIL_XML_ANY_EXPAT_H
#define UTIL_XML_ANY_EXPAT_H

#include <expat.h>

/* expat 2.9 has 64-bit forms of these three, and deprecates the older ones. */
#if XML_MAJOR_VERSION == 2 && XML_MINOR_VERSION < 9
#define XML_GetCurrentByteIndex64 XML_GetCurrentByteIndex
#define XML_GetCurrentLineNumber64 XML_GetCurrentLineNumber
#define XML_GetCurrentColumnNumber64 XML_GetCurrentColumnNumber
#endif

#endif
