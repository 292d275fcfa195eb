/* floor ANCHOR: has OTF2's reader go through the events of location 0, with no callback. */
#include <otf2/otf2.h>

int main(int argc, char **argv)
{
    uint64_t count;
    OTF2_Reader *reader = argc == 2 ? OTF2_Reader_Open(argv[1]) : NULL;
    if (!reader)
        return 2;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_Reader_SelectLocation(reader, 0);
    OTF2_Reader_OpenEvtFiles(reader);
    OTF2_EvtReader *events = OTF2_Reader_GetEvtReader(reader, 0);
    return !events || OTF2_Reader_ReadAllLocalEvents(reader, events, &count) != OTF2_SUCCESS;
}
