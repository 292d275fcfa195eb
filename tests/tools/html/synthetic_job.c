/* Writes the OTF2 archive of a job that is too large to run here, as another tool might:
 *
 *   synthetic_job DIR RANKS STEPS KERNELS NAME_BYTES WINDOWS
 *
 * Each step calls KERNELS short functions, sends to the next rank and ends in an MPI_Allreduce.
 * From half-time on `solve` takes twice as long on rank RANKS / 3. A clock tick is 1 us.
 * With WINDOWS above 0 it is marked like a slice of tracefit's: the run is cut into so many parts,
 * and the first half of each is a window. The second of them is slow. */
#include <otf2/otf2.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAIN, STEP, SOLVE, SENDRECV, ALLREDUCE, FIRST_KERNEL };
enum { SOLVE_TICKS = 400000, KERNEL_TICKS = 20, MPI_TICKS = 9000, MESSAGE_BYTES = 4096 };

static uint32_t ranks, steps, kernels, name_bytes, windows;

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if ((call) != OTF2_SUCCESS)                                                                \
            abort();                                                                               \
    } while (0)

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *caller,
                            bool last)
{
    (void)data, (void)type, (void)location, (void)caller, (void)last;
    return OTF2_FLUSH;
}

static void call(OTF2_EvtWriter *writer, uint32_t region, uint64_t start, uint64_t end)
{
    CHECK(OTF2_EvtWriter_Enter(writer, NULL, start, region));
    CHECK(OTF2_EvtWriter_Leave(writer, NULL, end, region));
}

static uint64_t write_step(OTF2_EvtWriter *writer, uint32_t rank, uint32_t step, uint64_t time)
{
    bool late = step >= steps / 2;
    uint64_t exchange = time + (uint64_t)kernels * KERNEL_TICKS, solve = exchange + MPI_TICKS;
    uint64_t solved = solve + SOLVE_TICKS * (late && rank == ranks / 3 ? 2U : 1U) -
                      (rank * 7919U + step * 104729U) % (SOLVE_TICKS / 20);
    uint64_t end = solve + SOLVE_TICKS * (late ? 2U : 1U) + MPI_TICKS;
    CHECK(OTF2_EvtWriter_Enter(writer, NULL, time, STEP));
    for (uint32_t i = 0; i < kernels; i++, time += KERNEL_TICKS)
        call(writer, FIRST_KERNEL + i, time, time + 1 + (i + step) % (KERNEL_TICKS - 1));
    CHECK(OTF2_EvtWriter_Enter(writer, NULL, exchange, SENDRECV));
    CHECK(OTF2_EvtWriter_MpiSend(writer, NULL, exchange, (rank + 1) % ranks, 0, 7, MESSAGE_BYTES));
    CHECK(OTF2_EvtWriter_MpiRecv(writer, NULL, solve, (rank + ranks - 1) % ranks, 0, 7,
                                 MESSAGE_BYTES));
    CHECK(OTF2_EvtWriter_Leave(writer, NULL, solve, SENDRECV));
    call(writer, SOLVE, solve, solved);
    CHECK(OTF2_EvtWriter_Enter(writer, NULL, solved, ALLREDUCE));
    CHECK(OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, solved));
    CHECK(OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, end, OTF2_COLLECTIVE_OP_ALLREDUCE, 0,
                                          OTF2_UNDEFINED_UINT32, 8, 8));
    CHECK(OTF2_EvtWriter_Leave(writer, NULL, end, ALLREDUCE));
    CHECK(OTF2_EvtWriter_Leave(writer, NULL, end, STEP));
    return end;
}

static uint32_t string(OTF2_GlobalDefWriter *writer, const char *text)
{
    static uint32_t next;
    CHECK(OTF2_GlobalDefWriter_WriteString(writer, next, text));
    return next++;
}

static void define_regions(OTF2_GlobalDefWriter *writer)
{
    static const char *const names[] = {"main", "step", "solve", "MPI_Sendrecv", "MPI_Allreduce"};
    for (uint32_t id = 0; id < FIRST_KERNEL + kernels; id++) {
        char kernel[8192];
        snprintf(kernel, sizeof kernel, "kernel%u<%0*d>", id - FIRST_KERNEL, (int)name_bytes, 0);
        uint32_t name = string(writer, id < FIRST_KERNEL ? names[id] : kernel);
        OTF2_RegionRole role = id == SENDRECV    ? OTF2_REGION_ROLE_POINT2POINT
                               : id == ALLREDUCE ? OTF2_REGION_ROLE_COLL_ALL2ALL
                                                 : OTF2_REGION_ROLE_FUNCTION;
        CHECK(OTF2_GlobalDefWriter_WriteRegion(
            writer, id, name, name, 0, role,
            role == OTF2_REGION_ROLE_FUNCTION ? OTF2_PARADIGM_COMPILER : OTF2_PARADIGM_MPI,
            OTF2_REGION_FLAG_NONE, 0, 0, 0));
    }
}

static void define(OTF2_GlobalDefWriter *writer, uint64_t length, uint64_t events)
{
    uint64_t *members = calloc(ranks, sizeof *members);
    if (!members)
        abort();
    CHECK(OTF2_GlobalDefWriter_WriteClockProperties(writer, 1000000, 0, length,
                                                    OTF2_UNDEFINED_TIMESTAMP));
    string(writer, "");
    CHECK(OTF2_GlobalDefWriter_WriteSystemTreeNode(writer, 0, string(writer, "node1"),
                                                   string(writer, "node"),
                                                   OTF2_UNDEFINED_SYSTEM_TREE_NODE));
    for (uint32_t rank = 0; rank < ranks; rank++) {
        members[rank] = rank;
        CHECK(OTF2_GlobalDefWriter_WriteLocationGroup(
            writer, rank, 0, OTF2_LOCATION_GROUP_TYPE_PROCESS, 0, OTF2_UNDEFINED_LOCATION_GROUP));
        CHECK(OTF2_GlobalDefWriter_WriteLocation(writer, rank, 0, OTF2_LOCATION_TYPE_CPU_THREAD,
                                                 events, rank));
    }
    define_regions(writer);
    for (uint32_t id = 0; id < 2; id++)
        CHECK(OTF2_GlobalDefWriter_WriteGroup(
            writer, id, 0, id ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS,
            OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, ranks, members));
    CHECK(OTF2_GlobalDefWriter_WriteComm(writer, 0, 0, 1, OTF2_UNDEFINED_COMM, 0));
    free(members);
}

static void mark_windows(OTF2_Archive *archive, uint64_t length)
{
    OTF2_MarkerWriter *writer = OTF2_Archive_GetMarkerWriter(archive);
    CHECK(OTF2_Archive_SetCreator(archive, "tracefit test"));
    CHECK(OTF2_MarkerWriter_WriteDefMarker(writer, 0, "tracefit", "window", OTF2_SEVERITY_LOW));
    CHECK(OTF2_MarkerWriter_WriteDefMarker(writer, 1, "tracefit", "slow step", OTF2_SEVERITY_LOW));
    for (uint32_t i = 0; i < windows; i++)
        CHECK(OTF2_MarkerWriter_WriteMarker(writer, length / windows * i, length / windows / 2,
                                            i == 1, OTF2_MARKER_SCOPE_GLOBAL, 0, ""));
    CHECK(OTF2_Archive_CloseMarkerWriter(archive, writer));
}

int main(int argc, char **argv)
{
    uint32_t *const numbers[] = {&ranks, &steps, &kernels, &name_bytes, &windows};
    for (int i = 0; i < 5 && argc == 7; i++)
        *numbers[i] = (uint32_t)strtoul(argv[i + 2], NULL, 10);
    if (ranks == 0)
        return 2;
    static const OTF2_FlushCallbacks callbacks = {.otf2_pre_flush = flush};
    OTF2_Archive *archive =
        OTF2_Archive_Open(argv[1], "traces", OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    CHECK(OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL));
    CHECK(OTF2_Archive_SetSerialCollectiveCallbacks(archive));
    CHECK(OTF2_Archive_OpenEvtFiles(archive));
    CHECK(OTF2_Archive_OpenDefFiles(archive));
    uint64_t time = 0, events = 0;
    for (uint32_t rank = 0; rank < ranks; rank++) {
        OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, rank);
        CHECK(OTF2_EvtWriter_Enter(writer, NULL, time = 0, MAIN));
        for (uint32_t step = 0; step < steps; step++)
            time = write_step(writer, rank, step, time);
        CHECK(OTF2_EvtWriter_Leave(writer, NULL, time, MAIN));
        CHECK(OTF2_EvtWriter_GetNumberOfEvents(writer, &events));
        CHECK(OTF2_Archive_CloseEvtWriter(archive, writer));
        CHECK(OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, rank)));
    }
    CHECK(OTF2_Archive_CloseEvtFiles(archive));
    CHECK(OTF2_Archive_CloseDefFiles(archive));
    define(OTF2_Archive_GetGlobalDefWriter(archive), time, events);
    if (windows)
        mark_windows(archive, time);
    CHECK(OTF2_Archive_Close(archive));
    return 0;
}
