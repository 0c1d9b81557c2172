// An extension's side of its channel: it is in Python's own process, so a request is a call.
#include <dlfcn.h>
#include <execinfo.h>

#include <stdexcept>
#include <string>
#include <utility>

#include <workbench_channel.h>

#define EXPORT extern "C" __attribute__((visibility("default")))
#include "direct.h"

namespace {

using Handler = int64_t (*)(const workbench::Request*);
Handler handler;
thread_local std::string explanation;

}  // namespace

// Returns where the library was loaded, which its symbols' addresses count from.
EXPORT void* workbench_connect(Handler given) {
    handler = given;
    Dl_info library;
    dladdr(&handler, &library);
    return library.dli_fbase;
}

EXPORT void workbench_explain(const char* text) { explanation = text; }

namespace workbench {

bool defers_frames() { return direct; }

int64_t exchange(Request& request) {
    if (!handler) return -1;  // A static object's constructor runs before there is one.
    if (const auto answer = direct ? direct->answer(request) : std::nullopt) return *answer;
    if (!request.frames[1]) {
        const int known = request.frames[0] ? 1 : 0;
        backtrace(reinterpret_cast<void**>(request.frames + known), most_frames - known);
    }
    const int64_t result = handler(&request);
    if (direct) direct->remember(request, result);
    return result;
}

// With no explanation, Python has kept the real error, and raises that in place of this one.
void abandon() { throw std::runtime_error(std::exchange(explanation, "")); }

}  // namespace workbench
