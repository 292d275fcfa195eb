/* Runs a program and prints what a core file would say of its death. */
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    pid_t child = argc > 1 ? fork() : -1;
    if (child == 0) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        execv(argv[1], argv + 1);
        _exit(127);
    }
    int status = 0, count = 0;
    siginfo_t info = {0};
    struct user_regs_struct first = {0}, last = {0};
    waitpid(child, &status, 0);
    while (ptrace(PTRACE_CONT, child, NULL, (long)info.si_signo) == 0 &&
           waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
        ptrace(PTRACE_GETSIGINFO, child, NULL, &info);
        ptrace(PTRACE_GETREGS, child, NULL, &last);
        if (count++ == 0)
            first = last;
    }
    printf("signal %d, code %d, in place %d\n", WTERMSIG(status), info.si_code,
           first.rip == last.rip && first.rsp == last.rsp);
    if (info.si_code <= 0)
        printf("from itself %d\n", info.si_pid == child);
    else
        printf("at %p\n", (unsigned long long)info.si_addr == last.rip ? NULL : info.si_addr);
    return 0;
}
