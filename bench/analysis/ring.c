/* ring DIRECTORY EVENTS: writes the trace of ranks that compute, pass a message round a ring and
 * meet in a collective, to which each is late in turn, with about that many events. */
#include <otf2/otf2.h>
#include <stdlib.h>

enum { RANKS = 8, KERNELS = 20, EVENTS_IN_A_STEP = 2 * KERNELS + 9, STEP_TICKS = 1000 };
enum { KERNEL, SENDRECV, BARRIER, REGION_N };

static OTF2_FlushType always_flush(void *data, OTF2_FileType type, OTF2_LocationRef location,
                                   void *caller, bool final)
{
    (void)data, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

static void write_step(OTF2_EvtWriter *writer, uint32_t rank, uint64_t step)
{
    uint64_t time = step * STEP_TICKS;
    for (unsigned i = 0; i < KERNELS; i++, time += 20) {
        OTF2_EvtWriter_Enter(writer, NULL, time, KERNEL);
        OTF2_EvtWriter_Leave(writer, NULL, time + i, KERNEL);
    }
    OTF2_EvtWriter_Enter(writer, NULL, time + rank, SENDRECV);
    OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, time + rank, step);
    OTF2_EvtWriter_MpiSend(writer, NULL, time + rank, (rank + 1) % RANKS, 0, (uint32_t)step, 8);
    OTF2_EvtWriter_MpiIrecv(writer, NULL, time + 100, (rank + RANKS - 1) % RANKS, 0, (uint32_t)step,
                            8, step);
    OTF2_EvtWriter_Leave(writer, NULL, time + 100, SENDRECV);
    uint64_t arrival = time + (rank == step % RANKS ? 500 : 200 + rank);
    OTF2_EvtWriter_Enter(writer, NULL, arrival, BARRIER);
    OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, arrival);
    OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, time + 550, OTF2_COLLECTIVE_OP_BARRIER, 0,
                                    OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
    OTF2_EvtWriter_Leave(writer, NULL, time + 550, BARRIER);
}

static void write_definitions(OTF2_GlobalDefWriter *writer, uint64_t steps)
{
    static const char *const strings[] = {"kernel", "MPI_Sendrecv", "MPI_Barrier", ""};
    const OTF2_StringRef empty = REGION_N;
    uint64_t members[RANKS];
    OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000000, 0, steps * STEP_TICKS, 0);
    for (uint32_t i = 0; i <= empty; i++)
        OTF2_GlobalDefWriter_WriteString(writer, i, strings[i]);
    OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, empty, empty, OTF2_UNDEFINED_UINT32);
    for (uint32_t rank = 0; rank < RANKS; rank++)
        OTF2_GlobalDefWriter_WriteLocationGroup(
            writer, rank, empty, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_UINT32);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        members[rank] = rank;
        OTF2_GlobalDefWriter_WriteLocation(writer, rank, empty, OTF2_LOCATION_TYPE_CPU_THREAD,
                                           steps * EVENTS_IN_A_STEP, rank);
    }
    for (uint32_t i = 0; i < REGION_N; i++)
        OTF2_GlobalDefWriter_WriteRegion(writer, i, i, i, empty, OTF2_REGION_ROLE_FUNCTION,
                                         i == KERNEL ? OTF2_PARADIGM_COMPILER : OTF2_PARADIGM_MPI,
                                         OTF2_REGION_FLAG_NONE, empty, 0, 0);
    for (uint32_t i = 0; i < 2; i++)
        OTF2_GlobalDefWriter_WriteGroup(
            writer, i, empty, i ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS,
            OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, RANKS, members);
    OTF2_GlobalDefWriter_WriteComm(writer, 0, empty, 1, OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

int main(int argc, char **argv)
{
    static const OTF2_FlushCallbacks flush = {always_flush, NULL};
    if (argc != 3)
        return 2;
    uint64_t steps = strtoull(argv[2], NULL, 10) / RANKS / EVENTS_IN_A_STEP;
    OTF2_Archive *archive = OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, 1 << 20,
                                              1 << 20, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (!archive)
        return 1;
    OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, rank);
        for (uint64_t step = 0; step < steps; step++)
            write_step(writer, rank, step);
        OTF2_Archive_CloseEvtWriter(archive, writer);
    }
    OTF2_Archive_CloseEvtFiles(archive);
    write_definitions(OTF2_Archive_GetGlobalDefWriter(archive), steps);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
