#pragma once

#include "cuda/card.h"
#include "decode/decoder.h"
#include "index/packet_reader.h"
#include "plan/plan.h"

namespace lvb {

// NVDEC could not vouch for a run. The CPU takes over its remaining targets.
struct Doubt : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Decodes one run on one engine, and delivers its targets as device images, whose colour matrix
// is left for the caller to fill. Needs a Gpu::Scope. Throws Doubt for whatever the driver does
// that the plan did not foresee.
void decode_on_nvdec(Card& card, nv::Stream stream, const Index& index, const Run& run,
                     PacketReader& reader, WorkCounts& counts, const StopFlag& stop,
                     const Deliver& deliver);

}  // namespace lvb
