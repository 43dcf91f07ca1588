#pragma once

namespace racehive::sim {

// Lets faults reach the reads and writes that stdio makes inside the C library.
void InterposeOnStreams();

}  // namespace racehive::sim
