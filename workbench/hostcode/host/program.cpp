// A program's side of its channel to the workbench, which child.py serves.
// Python owns the device. This side sends requests, and reads and writes memory on its behalf.
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <string_view>

#include <workbench_channel.h>
#include "clocks.h"
#include "heap.h"

// Where the program was loaded, which its symbols' addresses count from.
extern "C" char __ehdr_start;

namespace workbench {
namespace {

enum Verb : int64_t {
    return_result,
    read_memory,
    write_memory,
    map_memory,
    protect_memory,
    find_room,
    open_at_wait,
};

// Which calls would only succeed until the next request. It comes with each result.
enum LocalAnswers : int64_t { none, errors, errors_and_waits };

struct Command {
    Verb verb;
    int64_t address, bytes, detail;
};

constexpr size_t window_bytes = 4 << 20;
constexpr size_t most_arena_bytes = size_t(1) << 44;

int channel, memory_file;
// Copies pass through the window. Addresses of device memory lie in the arena, which faults.
char *window, *arena;
size_t arena_bytes;
// Recursive, because a copy can fault, and the handler then asks too.
std::recursive_mutex channel_lock;
double host_seconds, last_answer;
LocalAnswers local_answers;
bool has_waited;
// Memory that is closed until a wait. Not a vector, since a signal's handler must not allocate.
constexpr int most_held = 8;
Command held[most_held];
int held_count;
// The number of the latest work, or 0 if all has been waited for; and that at the last clock read.
std::atomic<int64_t> pending_work, pending_at_clock = -1;
std::atomic<bool> has_asked_about_clock;
// This object is linked last, so nothing else shares the last __managed__ variable's page.
__attribute__((used, section(".data_managed"), aligned(4096))) char after_managed_variables;

double now() {
    timespec time;
    unwatched_clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

template <class Transfer, class Message>
void transfer_all(Transfer transfer, Message& message) {
    for (size_t done = 0; done < sizeof message;) {
        const ssize_t moved = transfer(channel, (char*)&message + done, sizeof message - done);
        if (moved > 0) done += moved;
        else if (moved == 0 || errno != EINTR) _exit(EXIT_FAILURE);
    }
}

int64_t execute(const Command& command) {
    void* address = reinterpret_cast<void*>(command.address);
    switch (command.verb) {
        case read_memory: memcpy(window, address, command.bytes); return 0;
        case write_memory: memcpy(address, window, command.bytes); return 0;
        case find_room: return room_in_heap_block(address);
        default:
            return mmap(address, command.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
                        memory_file, command.detail) == MAP_FAILED;
    }
}

void protect(const Command& command) {
    mprotect(reinterpret_cast<void*>(command.address), command.bytes, command.detail);
}

int64_t ask_python(Request& request) {
    // The program's output must come before the workbench's. Another thread may be printing.
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    request.host_seconds = host_seconds += now() - last_answer;
    request.has_waited = has_waited;
    held_count = 0;
    transfer_all(write, request);
    for (Command command;;) {
        transfer_all(read, command);
        if (command.verb == return_result) {
            last_answer = now();
            local_answers = LocalAnswers(command.address);
            has_waited = false;
            pending_work = command.bytes;
            return command.detail;
        }
        if (command.verb == protect_memory) {
            protect(command);
        } else if (command.verb == open_at_wait) {
            held[held_count++] = command;
        } else {
            Request reply{};
            reply.arguments[0] = execute(command);
            transfer_all(write, reply);
        }
    }
}

// A macro that checks each call's result asks for its line every time.
int64_t remembered_line(Request& request) {
    static auto& lines = *new std::map<std::pair<int64_t, int64_t>, int64_t>;
    int64_t& line = lines[{request.arguments[0], request.arguments[2]}];
    if (!line) line = ask_python(request);
    return line;
}

// Python answers only if the program may go on. Otherwise it ends the process.
void on_signal(int number, siginfo_t* details, void*) {
    const int saved_errno = errno;
    Request request = request_from_here("signal");
    request.arguments[0] = number;
    request.arguments[1] = int64_t(details->si_addr);
    // Frames are return addresses, just past their line's code. Make the interrupted one so too.
    for (int depth = 1; depth < most_frames; depth++) {
        if (request.frames[depth - 1] == uint64_t(__builtin_return_address(0))) request.frames[depth]++;
    }
    exchange(request);
    errno = saved_errno;
}

void catch_signals() {
    static char spare_stack[1 << 18];  // The usual one may be what overflowed.
    const stack_t stack = {spare_stack, 0, sizeof spare_stack};
    sigaltstack(&stack, nullptr);
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGXCPU}) {
        sigaction(number, &action, nullptr);
    }
}

// If memory runs out, the system should end this process rather than the notebook's.
void raise_oom_score() {
    if (const int file = open("/proc/self/oom_score_adj", O_WRONLY); file >= 0) {
        [[maybe_unused]] const ssize_t written = write(file, "1000", 4);
        close(file);
    }
}

// Before the program's own static objects, whose constructors may call CUDA.
__attribute__((constructor(101))) void start() {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    raise_oom_score();
    const rlimit no_core_file = {};
    setrlimit(RLIMIT_CORE, &no_core_file);
    setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
    sscanf(getenv("WORKBENCH_CHANNEL"), "%d,%d", &channel, &memory_file);
    window = (char*)mmap(nullptr, window_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, memory_file, 0);
    for (arena_bytes = most_arena_bytes;; arena_bytes /= 2) {
        const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        arena = (char*)mmap(nullptr, arena_bytes, PROT_NONE, flags, -1, 0);
        if (arena != MAP_FAILED) break;
    }
    catch_signals();
    last_answer = now();
    char on_the_stack;
    ask("hello", arena, arena_bytes, &__ehdr_start, &on_the_stack);
}

}  // namespace

bool is_in_arena(const void* address) { return size_t((const char*)address - arena) < arena_bytes; }

int64_t exchange(Request& request) {
    std::scoped_lock locked(channel_lock);
    // These follow most launches, and a request takes nearly as long as a small launch does.
    const std::string_view name = request.name;
    const bool fetches_error = name == "cudaGetLastError" || name == "cudaPeekAtLastError";
    if (fetches_error && local_answers >= errors) return 0;
    if (name == "cudaDeviceSynchronize" && local_answers == errors_and_waits) {
        for (; held_count; held_count--) protect(held[held_count - 1]);
        has_waited = true;
        pending_work = 0;
        return 0;
    }
    return name == "source_line" ? remembered_line(request) : ask_python(request);
}

bool defers_frames() { return false; }

void on_clock_read() {
    const int64_t pending = pending_work, before = pending_at_clock.exchange(pending);
    const bool ends_too_soon = pending && before >= 0 && before != pending;
    if (ends_too_soon && !has_asked_about_clock.exchange(true)) ask("clock_read");
}

void abandon() { _exit(EXIT_FAILURE); }

}  // namespace workbench
