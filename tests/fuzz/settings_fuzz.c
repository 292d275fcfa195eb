/* The input as a config file, and as the value of every setting. */
#include "files.h"
#include "fuzz.h"
#include "settings/load.h"
#include "settings/value.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct tf_settings settings;
    char error[512] = "";
    setenv("TRACEFIT_CONFIG", file_of_bytes(data, size), 1);
    if (tf_settings_load(&settings, NULL, NULL, error, sizeof error)) {
        require(settings.buffer_size >= 256 << 10 &&
                settings.buffer_size >= 64 * settings.bin_size);
        require(settings.policy.stage_count >= 1 && settings.policy.stage_count <= TF_MAX_STAGES);
        unsigned classes = 0;
        for (unsigned i = 0; i < TF_CLASS_N; i++)
            classes |= 1U << settings.policy.class_order[i];
        require(classes == (1U << TF_CLASS_N) - 1);
    } else {
        require_one_line(error);
    }

    char *text = strndup((const char *)data, size);
    for (size_t i = 0; text && i < TF_SETTING_N; i++)
        tf_setting_parse(&tf_setting_table[i], text, &settings);
    free(text);
    return 0;
}
