/* Does what each argument says, so that a test can generate commands. It notes what it sees in the file `report`. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static volatile sig_atomic_t counts[65];
static FILE *report;

static void count(int signal) { counts[signal]++; }

static void put(int descriptor, int lines) {
    for (int line = 0; line < lines; line++) {
        char text[64];
        int length = snprintf(text, sizeof text, "%d: line %d \377%c\n", descriptor, line, 0);
        if (write(descriptor, text, length) < 0) {
            fprintf(report, "write to %d: errno %d\n", descriptor, errno);
            return;
        }
    }
}

static void touch(const char *name) { fclose(fopen(name, "w")); }

int main(int argc, char **argv) {
    report = fopen("report", "a");
    setvbuf(report, NULL, _IONBF, 0);
    struct sigaction inherited;
    sigset_t blocked;
    sigaction(SIGCHLD, NULL, &inherited);
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    fprintf(report, "ignores SIGCHLD %d, blocks SIGTERM %d, terminals %d %d\n", inherited.sa_handler == SIG_IGN,
            sigismember(&blocked, SIGTERM), isatty(1), isatty(2));
    for (int index = 1; index < argc; index++) {
        int number = atoi(argv[index] + 1);
        switch (argv[index][0]) {
        case 'o': put(1, number); break;
        case 'e': put(2, number); break;
        case 'x': return number;
        case 'k': raise(number); break;
        case 'b': /* A child that writes once the test has seen its parent exit. */
            if (fork() == 0) {
                signal(SIGHUP, SIG_IGN);
                signal(SIGPIPE, SIG_IGN);
                while (access("exited", F_OK) != 0) usleep(2000);
                put(1, number);
                touch("finished");
                return 0;
            }
            break;
        case 'h': signal(number, count); /* fall through */
        case 'w': /* Waits for a signal, and a while for a second one. */
            touch("ready");
            while (!counts[number]) usleep(2000);
            for (int wait = 0; wait < 15; wait++) usleep(10000);
            fprintf(report, "signal %d came %d times\n", number, counts[number]);
        }
    }
}
