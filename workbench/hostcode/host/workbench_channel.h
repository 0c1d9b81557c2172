// How host code reaches the workbench. channel.py has the same layouts.
#pragma once
#include <cstddef>
#include <cstdint>

namespace workbench {

constexpr int most_arguments = 12;
// Enough to reach the learner's line from deep inside Thrust.
constexpr int most_frames = 64;
constexpr size_t most_attached_bytes = 256;

// A call for Python to carry out. `frames` tell which line made it.
struct Request {
    char name[48];
    int64_t arguments[most_arguments];
    uint64_t frames[most_frames];
    double host_seconds;
    int64_t has_waited;
    char attached[most_attached_bytes];
};

// A launch's arguments, after its grid and its block.
enum LaunchArgument {
    shared_bytes_at = 6, stream_at, marker_at, bytes_at, byte_count_at, is_cooperative_at
};

Request request_from_here(const char* name);

// Returns the call's result. program.cpp and extension.cpp each define it, and the next.
int64_t exchange(Request& request);

// Whether `exchange` adds the frames, if it needs them. Finding them takes longer than a launch.
bool defers_frames();

// A launch failed, or an assert did, and the host code must not go on.
[[noreturn]] void abandon();

template <class... Arguments>
int64_t ask(const char* name, Arguments... arguments) {
    Request request = request_from_here(name);
    [[maybe_unused]] int64_t* next = request.arguments;
    ((*next++ = (int64_t)arguments), ...);
    return exchange(request);
}

}  // namespace workbench
