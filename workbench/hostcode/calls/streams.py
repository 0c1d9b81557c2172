"""Streams, events and waiting."""

from workbench.hostcode.calls.event_times import seconds_between
from workbench.hostcode.calls.table import call
from workbench.hostcode.device.context import Context
from workbench.hostcode.device.ordering import Stream, VectorClock, is_reached
from workbench.hostcode.device.problems import ApiError, Code
from workbench.hostcode.device.submitting import (
    capture_for,
    invalidated,
    refuse_during,
    submit,
)
from workbench.hostcode.device.timeline import DEFAULT_STREAMS, Event, Moment
from workbench.hostcode.device.work import Work, WorkKind

_STREAM_NON_BLOCKING = 1
_EVENT_DISABLE_TIMING = 2


@call("cudaDeviceSynchronize")
def device_synchronize(context: Context) -> int:
    refuse_during(context, next(iter(context.timeline.captures), None))
    return context.timeline.wait(context.frames)


@call("cudaStreamCreateWithFlags")
def stream_create(context: Context, result: int, flags: int) -> None:
    if flags not in (0, _STREAM_NON_BLOCKING):
        raise ApiError(Code.INVALID_VALUE, f"{flags} is no flag for a stream")
    timeline = context.timeline
    context.store(result, "Q", handle := next(timeline.handles))
    timeline.streams_made += 1
    timeline.has_concurrency = True
    timeline.streams[handle] = Stream(f"stream {timeline.streams_made}", is_blocking=not flags)


@call("cudaStreamGetFlags")
def stream_get_flags(context: Context, handle: int, result: int) -> None:
    is_blocking = context.timeline.streams[handle].is_blocking or handle in DEFAULT_STREAMS
    context.store(result, "I", 0 if is_blocking else _STREAM_NON_BLOCKING)


@call("cudaStreamDestroy")
def stream_destroy(context: Context, handle: int) -> None:
    """Its work stays pending, since this does not wait."""
    context.timeline.streams[handle]
    if handle in DEFAULT_STREAMS:
        raise ApiError(Code.INVALID_RESOURCE_HANDLE, "the default stream cannot be destroyed")
    del context.timeline.streams[handle]


def _wait_or_poll(context: Context, clock: VectorClock) -> int:
    """A query says "not ready" once, so that a program must look at its answer to be right."""
    timeline = context.timeline
    if context.function.endswith("Query") and not is_reached(clock):
        point = frozenset(entry for entry in clock.items() if entry[1] > entry[0].finished)
        if point not in timeline.polled:
            timeline.polled.add(point)
            return Code.NOT_READY
    return timeline.wait(context.frames, clock)


@call("cudaStreamSynchronize", "cudaStreamQuery")
def stream_synchronize(context: Context, handle: int) -> int:
    stream = context.timeline.streams[handle]
    refuse_during(context, capture_for(context, stream))
    ordering = context.timeline.ordering
    clock = ordering.end_of(stream) if stream is ordering.default else stream.clock
    return _wait_or_poll(context, clock)


@call("cudaStreamWaitEvent")
def stream_wait_event(context: Context, stream_handle: int, event_handle: int) -> None:
    timeline = context.timeline
    stream, event = timeline.streams[stream_handle], timeline.events[event_handle]
    capture = capture_for(context, stream)
    if event.capture in timeline.captures and capture in (None, event.capture):
        assert event.capture
        event.capture.ends[stream] = (*{*event.capture.ends.get(stream, ()), *event.nodes},)
    elif capture and (event.recorded or event.capture):
        cause = "this waits for an event from outside"
        hint = "Record the event after the capture has begun, in a stream that takes part in it."
        raise invalidated(context, capture, Code.CAPTURE_ISOLATION, cause, hint)
    else:
        timeline.ordering.end_of(stream)
        timeline.ordering.follow(stream, event.clock)


@call("cudaLaunchHostFunc")
def launch_host_function(context: Context, stream: int, function: int, data: int, due: int) -> int:
    """The program calls it next if it is `due`. It may tell the host so, and counts as a wait."""
    work = Work(WorkKind.CALLBACK, "a host function", context.frames, callback=(function, data))
    ran_in = submit(context, stream, work)
    context.store(due, "?", ran_in is not None)
    return context.timeline.wait(None, ran_in.clock) if ran_in else Code.SUCCESS


@call("cudaEventCreateWithFlags")
def event_create(context: Context, result: int, flags: int) -> None:
    handle = next(context.timeline.handles)
    context.store(result, "Q", handle)
    context.timeline.events[handle] = Event(is_timed=not flags & _EVENT_DISABLE_TIMING)


@call("cudaEventDestroy")
def event_destroy(context: Context, event: int) -> None:
    context.timeline.events[event]
    del context.timeline.events[event]
    context.timeline.is_timing &= bool(context.timeline.events)


@call("cudaEventRecord")
def event_record(context: Context, event_handle: int, stream_handle: int) -> None:
    timeline = context.timeline
    stream, event = timeline.streams[stream_handle], timeline.events[event_handle]
    if capture := capture_for(context, stream):
        event.capture, event.nodes = capture, capture.ends[stream]
        return
    event.capture, event.clock = None, timeline.ordering.end_of(stream)
    timeline.ordering.follow(stream, {})
    mark = timeline.schedule.mark(event.clock) if timeline.schedule and event.is_timed else None
    event.recorded = Moment(timeline.seconds, timeline.copies, mark)
    timeline.is_timing |= event.is_timed


@call("cudaEventSynchronize", "cudaEventQuery")
def event_synchronize(context: Context, handle: int) -> int:
    event = context.timeline.events[handle]
    if event.capture in context.timeline.captures:
        assert event.capture
        hint = "It only marks a place in the graph. Wait after cudaGraphLaunch."
        cause = "this asks about an event that was recorded"
        raise invalidated(context, event.capture, Code.CAPTURED_EVENT, cause, hint)
    return _wait_or_poll(context, event.clock)


@call("cudaEventElapsedTime")
def event_elapsed_time(context: Context, result: int, first: int, last: int) -> None:
    events = context.timeline.events[first], context.timeline.events[last]
    start, end = (event.recorded for event in events)
    if not all(event.is_timed for event in events):
        raise ApiError(
            Code.INVALID_RESOURCE_HANDLE, "an event was made with cudaEventDisableTiming"
        )
    if start is None or end is None:
        raise ApiError(
            Code.INVALID_RESOURCE_HANDLE,
            f"the {'second' if start else 'first'} event was never recorded",
            "Call cudaEventRecord on one event before the work, and on the other after it.",
        )
    for which, event in (("second", events[1]), ("first", events[0])):
        if not is_reached(event.clock):
            raise ApiError(
                Code.NOT_READY,
                f"the {which} event is not ready: nothing has waited for the work before it",
                "Call cudaEventSynchronize on it first.",
            )
    context.store(result, "f", 1e3 * seconds_between(context, start, end))


@call("clock_read", works_after_fault=True)
def clock_read(context: Context) -> None:
    """The program read a clock before some work, and now reads one with that still pending."""
    if place := context.lines.place(context.frames):
        context.problems.say_once(
            f"Note: the clock is read{place} before anything has waited for the GPU's work. A "
            "launch returns at once, so on a GPU this would time only the queueing. To time the "
            "work, call cudaDeviceSynchronize() first."
        )
