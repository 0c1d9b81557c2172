"""Puts work into a stream, or into the graph that the stream is being captured into."""

from collections.abc import Iterator

from workbench.hostcode.device.context import Context
from workbench.hostcode.device.costs import NO_WORK
from workbench.hostcode.device.graphs import CudaGraph, StreamCapture
from workbench.hostcode.device.hazards import report_clash
from workbench.hostcode.device.ordering import PendingUse, Stream, VectorClock
from workbench.hostcode.device.problems import ApiError, Code
from workbench.hostcode.device.timeline import NODE_STREAM
from workbench.hostcode.device.work import Work, WorkKind


def submit(context: Context, handle: int, work: Work) -> Stream | None:
    """Gives the stream that it ran in, or None if it has become a node."""
    timeline = context.timeline
    if handle == NODE_STREAM:
        timeline.next_node = work
        return None
    stream = timeline.streams[handle]
    if timeline.captures and (capture := capture_for(context, stream)):
        capture.append(stream, next(timeline.handles), work)
        return None
    _perform(context, stream, work)
    return stream


def _perform(context: Context, stream: Stream, work: Work) -> None:
    timeline, schedule = context.timeline, context.timeline.schedule
    timeline.cost = NO_WORK
    touched = work.perform()
    operation = timeline.ordering.add(stream, work)
    timeline.operations += 1
    timeline.uploads += work.kind in (WorkKind.TO_DEVICE, WorkKind.OTHER)
    if schedule:
        schedule.add(operation, timeline.cost)
    if not (touched and context.runner.checks_streams):
        return
    for clash in timeline.ordering.note_uses(operation, touched):
        if schedule and schedule.chart:
            schedule.chart.add_clash(clash)
        report_clash(context, clash)
    for one in touched:
        context.watches.add(PendingUse(operation, one))


def wait_for(context: Context, stream: Stream | None) -> Code:
    """The host waits for what `submit` has just run, if it has."""
    return context.timeline.wait(context.frames, stream.clock) if stream else Code.SUCCESS


def capture_for(context: Context, stream: Stream) -> StreamCapture | None:
    """The capture that takes this stream's work. Raises ApiError if it can take none."""
    timeline = context.timeline
    if stream is timeline.ordering.default:
        for found in timeline.captures:
            if any(other.is_blocking for other in found.ends):
                hint = "Give this the stream that is being captured, and use the Async copies."
                cause = "this uses the default stream"
                raise invalidated(context, found, Code.CAPTURE_IMPLICIT, cause, hint)
    if (capture := timeline.capture_of(stream)) and capture.is_invalid:
        raise ApiError(Code.CAPTURE_INVALIDATED, "an earlier error has spoilt this capture")
    return capture


def invalidated(
    context: Context, capture: StreamCapture, code: Code, cause: str, hint: str
) -> ApiError:
    capture.is_invalid = True
    begun = context.lines.place(capture.begun)
    return ApiError(code, f"{cause} during the capture that began{begun}", hint)


def refuse_during(context: Context, capture: StreamCapture | None) -> None:
    """For a call that waits or allocates."""
    if capture:
        hint = "A capture only records work, and runs none. Do this before it, or after its end."
        cause = f"{context.function} is called"
        raise invalidated(context, capture, Code.CAPTURE_UNSUPPORTED, cause, hint)


def run_graph(context: Context, graph: CudaGraph, stream: Stream) -> Iterator[Work]:
    """Stops at each host function, for the program to call it.

    Each chain of nodes gets a stream of its own, so that nodes with no path between are unordered.
    """
    ordering = context.timeline.ordering
    start, ends = ordering.end_of(stream), dict[int, VectorClock]()
    branches: dict[int, Stream] = {}
    made = 0
    for node in graph.in_order():
        before, content = graph.before[node], graph.nodes[node]
        if (branch := next((branches.pop(n) for n in before if n in branches), None)) is None:
            branch, made = stream.branch(made), made + 1
        for clock in (start, *(ends[earlier] for earlier in before)):
            branch.follow(clock)
        if isinstance(content, CudaGraph):
            yield from run_graph(context, content, branch)
        elif content:
            context.function, context.frames = content.name, content.frames
            _perform(context, branch, content)
            if content.kind is WorkKind.CALLBACK:
                context.timeline.wait(None, branch.clock)
                yield content
        branches[node], ends[node] = branch, branch.clock
    for branch in branches.values():
        ordering.follow(stream, branch.clock)
    if context.timeline.schedule and not stream.is_in_graph:
        context.timeline.schedule.add_graph_launch()
