#include <condition_variable>
#include <iostream>
#include <string>
#include <zlib.h>

std::string toolkit_version();

int main(int count, char **) {
    // gcc 12 binds wait() to a symbol version that the libstdc++ of gcc 11 lacks.
    std::mutex mutex;
    std::unique_lock<std::mutex> lock(mutex);
    if (count > 1) std::condition_variable().wait(lock);
    std::cout << toolkit_version() << std::endl;
    return zlibVersion()[0] != '1';
}
