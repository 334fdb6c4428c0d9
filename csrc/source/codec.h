// One of FFmpeg's software decoders. Each packet goes in with a tag, which comes out as the
// `pts` of its frame, so a frame's identity never depends on counting outputs.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "abi/ffmpeg.h"

namespace lvb {

constexpr int kMaxSide = 16384;

// Stream state that a container sends beside a packet: a palette, or new extradata.
struct SideData {
  int type;
  std::string bytes;
};

// What a container says about a packet, which some decoders need.
struct PacketNotes {
  bool key = false;
  const std::vector<SideData>* side_data = nullptr;
};

class Codec {
 public:
  using Options = std::vector<std::pair<const char*, std::string>>;
  using FrameSink = std::function<void(av::Owned<av::Frame>)>;

  Codec(const av::CodecParameters& parameters, const Options& options);

  void set(const char* option, const std::string& value);

  // These pass each finished frame to `sink`, and return FFmpeg's first error code or zero.
  int send(std::initializer_list<std::string_view> pieces, int64_t tag, const FrameSink& sink,
           PacketNotes notes = {});
  int drain(const FrameSink& sink);

  // Forgets all pictures, and keeps the allocations.
  void reset();

 private:
  int receive(const FrameSink& sink);

  av::Owned<av::CodecContext> context_;
  av::Owned<av::Packet> packet_;
};

// A checksum of a frame's first plane.
uint32_t checksum(const av::Frame& frame);

}  // namespace lvb
