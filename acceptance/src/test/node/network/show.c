// The only program of the test images, which have no shell and no C library.
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int main(int count, char **paths) {
    char directory[256];
    printf("%u:%u %s %s %s", getuid(), getgid(), getcwd(directory, sizeof directory), getenv("HOME"), getenv("COLOUR"));
    for (int i = 1; i < count; i++) {
        struct stat file;
        if (lstat(paths[i], &file) == 0) {
            printf(" %o/%u/%lu", file.st_mode, file.st_uid, file.st_nlink);
        } else {
            printf(" none");
        }
    }
    return 0;
}
