#include "analysis/findings/death.h"

#include <inttypes.h>
#include <signal.h>
#include <string.h>

#include "analysis/findings/job_end.h"
#include "analysis/findings/stack.h"
#include "base/signal_name.h"
#include "common/words.h"

/* A null pointer, with the offset of a field or an index. */
#define NEAR_NULL 65536U

#define SANITISE                                                                                   \
    "Rebuild with -fsanitize=address, or -fcheck=bounds in Fortran, to find the first bad access."
#define READ_MESSAGE "Its standard error should have a message that says why."
#define FIND_KILLER                                                                                \
    "Look for 'Out of memory' in the host's dmesg or the job's log; if so, give it more memory."

struct tf_phrase tf_signal_phrase(uint32_t number)
{
    const char *name = tf_signal_name(number);
    return name ? tf_phrase("%s", name) : tf_phrase("signal %u", number);
}

struct tf_phrase tf_death_phrase(const struct tf_profile_ending *ending, bool uses_mpi)
{
    struct tf_phrase signal = tf_signal_phrase(ending->signal.number);
    const char *sender = ending->signal.sender_name;
    if (ending->state == TF_RANK_MISSING)
        return tf_phrase("left no image");
    if (ending->state == TF_RANK_KILLED)
        return tf_phrase("got SIGKILL");
    if (tf_was_asked_to_end(ending))
        return tf_phrase("got %s%s%s", signal.text, *sender ? " from " : "",
                         tf_short_name(sender, 64).text);
    struct tf_phrase status = {""};
    if (ending->status != TF_NO_STATUS)
        status = tf_phrase(" with %s %" PRId32,
                           ending->cause == TF_CAUSE_MPI_ABORT ? "code" : "status", ending->status);
    switch (ending->cause) {
    case TF_CAUSE_SIGNAL:
        return tf_phrase("died of %s", signal.text);
    case TF_CAUSE_MPI_ABORT:
        return tf_phrase("called MPI_Abort%s", status.text);
    case TF_CAUSE_EXIT:
        return tf_phrase("exited%s%s", status.text, uses_mpi ? " before MPI_Finalize" : "");
    case TF_CAUSE_EXEC:
        return tf_phrase("called exec");
    case TF_CAUSE_FINALIZE:
        return tf_phrase("reached MPI_Finalize");
    default:
        return tf_phrase("called MPI_Abort or exited early");
    }
}

static bool has_frame(const struct tf_profile_ending *ending, const char *part_of_name)
{
    TF_EACH (frame, ending->stack)
        if (frame->owner != TF_OWNER_USER && strstr(frame->name, part_of_name))
            return true;
    return false;
}

static bool is_in_allocator(const struct tf_profile_ending *ending)
{
    TF_EACH (frame, ending->stack) {
        if (frame->owner != TF_OWNER_SYSTEM)
            break;
        if (tf_is_one_of(tf_frame_name(frame).text, "malloc calloc realloc free posix_memalign"))
            return true;
    }
    return false;
}

/* " in memcpy", if the user's code had called something. */
static struct tf_phrase inside(const struct tf_profile_ending *ending)
{
    const struct tf_profile_frame *called = tf_called_frame(&ending->stack);
    return called ? tf_phrase(" inside %s", tf_frame_name(called).text) : (struct tf_phrase){""};
}

static struct tf_death_reason explain_access(const struct tf_profile_ending *ending)
{
    uint64_t address = ending->signal.address;
    if (ending->signal.overflowed)
        return (struct tf_death_reason){
            tf_phrase("Its stack overflowed."),
            "Bound the recursion or move large arrays to the heap; or raise ulimit -s or "
            "OMP_STACKSIZE."};
    if (is_in_allocator(ending))
        return (struct tf_death_reason){
            tf_phrase("It faulted%s: the pointer is bad, or the heap was damaged earlier.",
                      inside(ending).text),
            SANITISE};
    bool is_null = address < NEAR_NULL && ending->signal.code != SI_KERNEL;
    /* The kernel tells no address that the CPU could not even look up. */
    struct tf_phrase what = ending->signal.code == SI_KERNEL
                                ? tf_phrase("a wild or misaligned pointer")
                            : is_null ? tf_phrase("a null pointer (address 0x%" PRIx64 ")", address)
                            : ending->signal.code == SEGV_ACCERR
                                ? tf_phrase("address 0x%" PRIx64 ", which is protected", address)
                                : tf_phrase("address 0x%" PRIx64 ", which is not mapped", address);
    const struct tf_profile_frame *top = ending->stack.at;
    bool jumped = top && !top->recorded && !top->module[0];
    const struct tf_profile_frame *called = jumped ? NULL : tf_called_frame(&ending->stack);
    return (struct tf_death_reason){
        tf_phrase("It %s %s%s%s.", jumped ? "jumped to" : "used", what.text, called ? "," : "",
                  called ? inside(ending).text : ""),
        called    ? "Check the pointers and sizes that this call is given."
        : is_null ? "See where that pointer is set, and whether an allocation has failed."
                  : SANITISE};
}

static struct tf_death_reason explain_fault(const struct tf_profile_ending *ending)
{
    int code = ending->signal.code;
    switch (ending->signal.number) {
    case SIGSEGV:
        return explain_access(ending);
    case SIGBUS:
        return (struct tf_death_reason){
            tf_phrase("It used mapped memory that has no page behind it (address 0x%" PRIx64 ").",
                      ending->signal.address),
            "See whether a mapped file was cut short or replaced, or /dev/shm is full."};
    case SIGFPE:
        return (struct tf_death_reason){
            tf_phrase(code == FPE_INTDIV ? "It divided an integer by zero, or the least one by -1."
                      : code == FPE_FLTDIV ? "It divided by zero, and traps are on."
                      : code == FPE_FLTOVF ? "A result overflowed, and traps are on."
                      : code == FPE_FLTINV ? "An operation gave NaN, and traps are on."
                                           : "An arithmetic operation trapped."),
            "Check the operands on that line."};
    case SIGILL:
        return (struct tf_death_reason){
            tf_phrase("It met a trap of the compiler's, or an instruction that this CPU lacks."),
            "Look for undefined behaviour on that line, and check -march against this host."};
    default:
        return (struct tf_death_reason){{""}, "Run it under a debugger."};
    }
}

static struct tf_death_reason explain_abort(const struct tf_profile_ending *ending)
{
    if (has_frame(ending, "__assert"))
        return (struct tf_death_reason){tf_phrase("An assertion failed."),
                                        "Its standard error has the condition."};
    if (has_frame(ending, "__cxa_throw") || has_frame(ending, "__cxa_rethrow"))
        return (struct tf_death_reason){tf_phrase("It threw an exception that nothing caught."),
                                        "Its standard error has the exception's type and text."};
    if (has_frame(ending, "_chk_fail"))
        return (struct tf_death_reason){tf_phrase("A check found that a buffer had overflowed."),
                                        SANITISE};
    if (is_in_allocator(ending))
        return (struct tf_death_reason){
            tf_phrase("It was aborted%s: the pointer is bad, or the heap was damaged earlier.",
                      inside(ending).text),
            SANITISE};
    bool is_direct = !inside(ending).text[0] || strstr(inside(ending).text, "abort");
    return (struct tf_death_reason){is_direct ? tf_phrase("It called abort.")
                                              : tf_phrase("It was aborted%s.", inside(ending).text),
                                    READ_MESSAGE};
}

static struct tf_death_reason explain_signal(const struct tf_profile_ending *ending)
{
    if (ending->signal.is_fault)
        return explain_fault(ending);
    switch (ending->signal.number) {
    case SIGABRT:
        return ending->signal.is_own ? explain_abort(ending)
                                     : (struct tf_death_reason){{""}, READ_MESSAGE};
    case SIGPIPE:
        return (struct tf_death_reason){
            tf_phrase("It wrote to a pipe or socket that nothing reads any more."),
            "See why the other end was closed."};
    case SIGXFSZ:
        return (struct tf_death_reason){tf_phrase("It wrote beyond the limit on file size."),
                                        "Raise ulimit -f, or write less."};
    case SIGALRM:
        return (struct tf_death_reason){tf_phrase("A timer that it had set ran out."),
                                        "Look at the program's calls of alarm and setitimer."};
    default:
        return (struct tf_death_reason){
            tf_phrase("%s", ending->signal.is_own ? "It sent that signal to itself." : ""),
            ending->signal.is_own ? READ_MESSAGE : "Run it under a debugger."};
    }
}

struct tf_death_reason tf_explain_death(const struct tf_profile_ending *ending, bool uses_mpi)
{
    if (ending->state != TF_RANK_DIED)
        return (struct tf_death_reason){
            tf_phrase("The usual cause is the out-of-memory killer%s.",
                      ending->state == TF_RANK_MISSING ? ", or a host that failed" : ""),
            FIND_KILLER};
    if (tf_was_asked_to_end(ending))
        return (struct tf_death_reason){tf_phrase("The signal was meant for it alone."),
                                        "Find out who sent it, and why."};
    if (ending->cause == TF_CAUSE_SIGNAL)
        return explain_signal(ending);
    if (tf_was_ended_by_mpi(ending))
        return (struct tf_death_reason){
            tf_phrase("MPI ended it for an error%s.", inside(ending).text),
            "Its standard error has MPI's message. Check the arguments of that call."};
    if (has_frame(ending, "_gfortran_runtime_error"))
        return (struct tf_death_reason){tf_phrase("A check of the Fortran runtime failed."),
                                        READ_MESSAGE};
    return (struct tf_death_reason){{""},
                                    ending->status == 0 && ending->cause == TF_CAUSE_EXIT &&
                                            uses_mpi
                                        ? "Call MPI_Finalize on every rank before it ends."
                                        : READ_MESSAGE};
}
