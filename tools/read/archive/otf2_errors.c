#include "read/archive/otf2_errors.h"

#include <otf2/otf2.h>
#include <stdio.h>

static struct {
    char text[512];
    bool fresh;
} otf2_error;

/* The library reports a failure once for each of its layers. The innermost knows the cause. */
__attribute__((format(printf, 6, 0))) static OTF2_ErrorCode
remember_error(void *data, const char *file, uint64_t line, const char *function,
               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)data, (void)file, (void)line, (void)function;
    if (!otf2_error.fresh && code > OTF2_SUCCESS) {
        char detail[400] = "";
        if (format)
            vsnprintf(detail, sizeof detail, format, arguments);
        snprintf(otf2_error.text, sizeof otf2_error.text, "%s (%s)",
                 code == OTF2_ERROR_INVALID_DATA ? "it is damaged or cut short"
                                                 : OTF2_Error_GetDescription(code),
                 detail);
        otf2_error.fresh = true;
    }
    return code;
}

void tf_otf2_catch_errors(void)
{
    OTF2_Error_RegisterCallback(remember_error, NULL);
}

const char *tf_otf2_error(void)
{
    bool fresh = otf2_error.fresh;
    otf2_error.fresh = false;
    return fresh ? otf2_error.text : "it is damaged or cut short";
}

bool tf_otf2_has_failed(void)
{
    return otf2_error.fresh;
}
