// Raw launches that go from an extension straight to the driver. Part of extension.cpp.
// direct.py says which kernels may. Nothing here reports an error: a launch that is unusual in any
// way, or that the driver refuses, goes on to Python, which explains it.
#pragma once
#include <atomic>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include <workbench_channel.h>

// In workbench_lending.h, which needs torch's headers.
extern "C" bool workbench_is_lent(int64_t address, int64_t gpu);

namespace {

// direct.py has the same layout. Each function returns 0 if it succeeds.
struct Driver {
    int (*torchs_stream)(int32_t gpu, void** stream);
    int (*current_context)(void** context);
    int (*is_capturing)(void* stream, int* status);
    int (*launch)(void* function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                  unsigned shared_bytes, void* stream, void** values, void** extra);
    void* context;
    int64_t gpu;
};

// `pointers` are offsets in a launch's packed arguments.
struct Kernel {
    void* function;
    uint64_t most_threads, most_shared_bytes;
    std::vector<int64_t> pointers;
};

// One for each module, since modules with the same host code share this library.
struct DirectLaunches {
    const Driver driver;
    std::atomic<bool> has_launched{};
    std::mutex lock;
    std::map<int64_t, std::shared_ptr<const Kernel>> kernels;
    std::map<std::pair<int64_t, int64_t>, int64_t> lines;

    std::optional<int64_t> answer(const workbench::Request& request) {
        const std::string_view name = request.name;
        const bool fetches_error = name == "cudaGetLastError" || name == "cudaPeekAtLastError";
        if (fetches_error || (name == "launch" && launch(request.arguments))) return 0;
        if (name != "source_line") return {};
        std::scoped_lock locked(lock);
        const auto found = lines.find({request.arguments[0], request.arguments[2]});
        return found == lines.end() ? std::optional<int64_t>() : found->second;
    }

    // A macro that checks errors may pass __LINE__ at every launch.
    void remember(const workbench::Request& request, int64_t result) {
        if (result < 0 || strcmp(request.name, "source_line")) return;
        std::scoped_lock locked(lock);
        lines[{request.arguments[0], request.arguments[2]}] = result;
    }

    std::shared_ptr<const Kernel> kernel_at(int64_t marker) {
        std::scoped_lock locked(lock);
        const auto found = kernels.find(marker);
        return found == kernels.end() ? nullptr : found->second;
    }

    bool launch(const int64_t* given) {
        using namespace workbench;
        const auto kernel = kernel_at(given[marker_at]);
        if (!kernel || given[stream_at] || given[is_cooperative_at]) return false;
        const int64_t *grid = given, *block = given + 3;
        const uint64_t threads = uint64_t(block[0]) * block[1] * block[2];
        const uint64_t shared_bytes = given[shared_bytes_at];
        if (threads > kernel->most_threads || shared_bytes > kernel->most_shared_bytes) return false;

        char* const bytes = (char*)given[bytes_at];
        for (const int64_t offset : kernel->pointers) {
            int64_t address;
            memcpy(&address, bytes + offset, sizeof address);
            if (address && !workbench_is_lent(address, driver.gpu)) return false;
        }

        void *context, *stream;
        int is_capturing = 0;
        if (driver.current_context(&context) || context != driver.context) return false;
        if (driver.torchs_stream(driver.gpu, &stream)) return false;
        // A graph must keep the kernel's code loaded, which Python sees to.
        if (stream && (driver.is_capturing(stream, &is_capturing) || is_capturing)) return false;

        std::vector<void*> values;
        for (size_t at = 0, size; at < size_t(given[byte_count_at]); at += sizeof size + size) {
            memcpy(&size, bytes + at, sizeof size);
            values.push_back(bytes + at + sizeof size);
        }
        if (driver.launch(kernel->function, grid[0], grid[1], grid[2], block[0], block[1], block[2],
                          shared_bytes, stream, values.data(), nullptr)) {
            return false;
        }
        return has_launched = true;
    }
};

// Null unless this thread is in a raw call.
thread_local DirectLaunches* direct;

}  // namespace

EXPORT void* workbench_new_direct(const void* driver) {
    return new DirectLaunches{*static_cast<const Driver*>(driver)};
}

EXPORT void workbench_delete_direct(void* launches) { delete static_cast<DirectLaunches*>(launches); }

// Returns those that were in use.
EXPORT void* workbench_use_direct(void* launches) {
    return std::exchange(direct, static_cast<DirectLaunches*>(launches));
}

EXPORT void workbench_allow_direct(void* launches, int64_t marker, void* function,
                                   uint64_t most_threads, uint64_t most_shared_bytes,
                                   const int64_t* pointers, size_t count) {
    auto& own = *static_cast<DirectLaunches*>(launches);
    std::scoped_lock locked(own.lock);
    own.kernels[marker] = std::make_shared<Kernel>(
        Kernel{function, most_threads, most_shared_bytes, {pointers, pointers + count}});
}

// Whether there has been a direct launch since the last time of asking.
EXPORT bool workbench_has_launched(void* launches) {
    return static_cast<DirectLaunches*>(launches)->has_launched.exchange(false);
}
