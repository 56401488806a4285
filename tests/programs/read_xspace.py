"""Prints what TensorFlow's converter makes of an XSpace, and the spans that its parser finds."""

import json
import sys

from tensorflow.python.profiler.internal import _pywrap_profiler
from tensorflow.tsl.profiler.protobuf import xplane_pb2

with open(sys.argv[1], "rb") as file:
    space = xplane_pb2.XSpace.FromString(file.read())
(plane,) = space.planes
overview, succeeded = _pywrap_profiler.xspace_to_tools_data([sys.argv[1]], "overview_page", {})
assert succeeded
lines = {
    line.name: [
        (plane.event_metadata[event.metadata_id].display_name, event.offset_ps, event.duration_ps)
        for event in line.events
    ]
    for line in plane.lines
}
print(json.dumps({"lines": lines, "overview": overview.hex()}))
