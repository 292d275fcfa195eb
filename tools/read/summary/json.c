#include "read/summary/json.h"

#include <string.h>

static const char *after_byte_order_mark(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

bool tf_json_is_blank(const char *text)
{
    text = after_byte_order_mark(text);
    return !text[strspn(text, " \t\r\n")];
}

json_t *tf_json_parse(const char *text, json_error_t *error)
{
    text = after_byte_order_mark(text);
    json_t *value = json_loads(text, 0, error);
    if (!value && json_error_code(error) != json_error_end_of_input_expected &&
        (size_t)error->position >= strlen(text))
        snprintf(error->text, sizeof error->text, "it is cut short");
    return value;
}

uint64_t tf_json_count(const json_t *object, const char *key)
{
    json_int_t value = json_integer_value(json_object_get(object, key));
    return value > 0 ? (uint64_t)value : 0;
}

const char *tf_json_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
