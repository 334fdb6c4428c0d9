// FFmpeg's container readers, confined to one Source.
#pragma once

#include <exception>
#include <string_view>

#include "abi/ffmpeg.h"
#include "base/error.h"
#include "source/source.h"

namespace lvb {

inline std::string_view bytes_of(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// FFmpeg's own index of a stream. For an MP4, it lists the samples that the edit list keeps.
inline size_t count_entries(const av::Stream& stream) {
  return av::avformat_index_get_entries_count(&stream);
}

inline const av::IndexEntry& entry_at(av::Stream& stream, size_t number) {
  return *av::avformat_index_get_entry(&stream, static_cast<int>(number));
}

class Demuxer {
 public:
  Demuxer(const Source& source, const StopFlag& stop);
  Demuxer(const Demuxer&) = delete;

  // Picks the best video stream, reading ahead only if the header does not settle the choice.
  av::Stream& choose_video_stream();
  av::Stream& stream() const { return *context_->streams[stream_index_]; }

  // The container's short name in FFmpeg: "mov", "matroska", "mpegts"...
  std::string_view format() const;

  bool is_bare_stream() const;

  // Reads ahead, if the header does not state the frame rate.
  void find_frame_rate();
  // Zero if it is unknown.
  av::Rational frame_rate() const;

  // The size of all the packets, of any stream, that FFmpeg's index lists.
  int64_t indexed_bytes() const;

  // The next packet of the chosen stream, valid until the next call; null at the end.
  const av::Packet* next();

  // After the last packet: whether the data stopped in the middle of one.
  bool ended_abruptly() const { return ended_abruptly_; }

  bool seek_to_byte(int64_t position);
  bool seek_to_time(int64_t timestamp);

  int64_t bytes_read() const { return bytes_read_; }

 private:
  static int read_callback(void* self, uint8_t* buffer, int size);
  static int64_t seek_callback(void* self, int64_t offset, int whence);
  void probe();
  void rethrow_read_failure();

  const Source& source_;
  const StopFlag& stop_;
  int64_t position_ = 0, bytes_read_ = 0;
  std::exception_ptr read_failure_;
  av::Owned<av::IoContext> io_;
  av::Owned<av::FormatContext> context_;
  av::Owned<av::Packet> packet_;
  int stream_index_ = -1;
  bool has_probed_ = false, ended_abruptly_ = false;
};

}  // namespace lvb
