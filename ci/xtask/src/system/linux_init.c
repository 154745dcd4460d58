/* The first process of the emulated Linux. It asks QEMU, by semihosting, for a program's path and arguments,
 * copies in the host's files that they name, runs the program, and ends QEMU with its exit code. */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

enum { SYS_OPEN = 0x01, SYS_CLOSE = 0x02, SYS_READ = 0x06, SYS_GET_CMDLINE = 0x15, SYS_EXIT = 0x18 };
enum { READ_BINARY = 1, APPLICATION_EXIT = 0x20026 };

/* QEMU takes no page fault for us, so each buffer has been written before it is passed. */
static long host(long operation, long first, long second, long third) {
    long block[] = {first, second, third};
    register long x0 __asm__("x0") = operation;
    register long *x1 __asm__("x1") = block;
    __asm__ volatile("hlt #0xf000" : "+r"(x0) : "r"(x1) : "memory");
    return x0;
}

static _Noreturn void finish(int code) {
    tcdrain(STDOUT_FILENO);
    host(SYS_EXIT, APPLICATION_EXIT, code, 0);
    abort();
}

static long open_on_host(const char *path) {
    return host(SYS_OPEN, (long)path, READ_BINARY, strlen(path));
}

/* Makes those folders on the way to `path` that the host has, and copies the host's file if there is one. */
static void copy_in(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        long folder = open_on_host(path);
        if (folder >= 0) {
            mkdir(path, 0777);
            host(SYS_CLOSE, folder, 0, 0);
        }
        *slash = '/';
    }
    long from = open_on_host(path);
    if (from < 0) {
        return;
    }
    static char buffer[1 << 16];
    memset(buffer, 1, sizeof buffer);
    int to = creat(path, 0777);
    /* The host returns how many bytes it has not read. */
    for (long size; (size = sizeof buffer - host(SYS_READ, from, (long)buffer, sizeof buffer)) > 0;) {
        if (write(to, buffer, size) != size) {
            perror(path);
            finish(125);
        }
    }
    close(to);
    host(SYS_CLOSE, from, 0, 0);
}

/* Undoes the percent-encoding of one argument. */
static char *decode(char *text) {
    char *to = text;
    for (const char *from = text; *from; from++, to++) {
        *to = *from;
        if (*from == '%' && sscanf(from + 1, "%2hhx", (unsigned char *)to) == 1) {
            from += 2;
        }
    }
    *to = '\0';
    return text;
}

int main(void) {
    /* This program is also /bin/true. */
    if (getpid() != 1) {
        return 0;
    }
    struct termios console;
    tcgetattr(STDOUT_FILENO, &console);
    console.c_oflag &= ~OPOST;
    tcsetattr(STDOUT_FILENO, TCSANOW, &console);
    const char *mounts[][2] = {{"proc", "/proc"}, {"sysfs", "/sys"}, {"devtmpfs", "/dev"},
                               {"tmpfs", "/tmp"}, {"cgroup2", "/sys/fs/cgroup"}};
    for (size_t index = 0; index < sizeof mounts / sizeof *mounts; index++) {
        mkdir(mounts[index][1], 0777);
        mount(mounts[index][0], mounts[index][1], mounts[index][0], 0, NULL);
    }
    /* Without this controller, the test of quotas says that it was skipped. */
    dprintf(open("/sys/fs/cgroup/cgroup.subtree_control", O_WRONLY | O_CLOEXEC), "+cpu");
    if (access("/sys/kernel/realtime", F_OK) != 0) {
        fputs("this kernel is not PREEMPT_RT\n", stderr);
        finish(125);
    }

    static char line[1 << 12], *words[sizeof line + 1];
    memset(line, 1, sizeof line);
    if (host(SYS_GET_CMDLINE, (long)line, sizeof line, 0) != 0) {
        fputs("the arguments are too long for this board\n", stderr);
        finish(2);
    }
    for (char *rest = line, **word = words; (*word = strsep(&rest, " ")); word++) {
        if (*decode(*word) == '/') {
            copy_in(*word);
        }
    }

    /* The first word is not the program's. */
    pid_t child = fork();
    if (child == 0) {
        execv(words[1], words + 1);
        perror(words[1]);
        _exit(127);
    }
    int status;
    waitpid(child, &status, 0);
    finish(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}
