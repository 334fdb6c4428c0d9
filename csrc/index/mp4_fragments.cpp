// Movie fragments (ISO/IEC 14496-12, 8.8). Each one alone says how many samples it has, so one that
// is lost from the middle would renumber all that follow.
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "index/mp4_track.h"

namespace lvb::mp4 {
namespace {

// Of a tfhd box.
enum TfFlags : uint32_t {
  kBaseDataOffsetPresent = 0x1,
  kSampleDescriptionIndexPresent = 0x2,
  kDefaultSampleDurationPresent = 0x8,
  kDefaultSampleSizePresent = 0x10,
  kDefaultSampleFlagsPresent = 0x20,
  kDefaultBaseIsMoof = 0x20000,
};

// Of a trun box.
enum TrFlags : uint32_t {
  kDataOffsetPresent = 0x1,
  kFirstSampleFlagsPresent = 0x4,
  kSampleDurationPresent = 0x100,
  kSampleSizePresent = 0x200,
  kSampleFlagsPresent = 0x400,
  kSampleCompositionTimeOffsetsPresent = 0x800,
};

constexpr uint32_t kSampleIsNonSyncSample = 0x10000;
constexpr int64_t kUsualMoofBytes = 8 << 10, kSearchBytes = 1 << 20;

// The size and type of the box that starts every moof.
constexpr std::string_view kMfhd("\0\0\0\x10mfhd", 8);

struct SampleDefaults {
  uint32_t duration = 0, size = 0, flags = 0;
};

bool differs_by_one_letter(std::string_view a, std::string_view b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0, std::plus(), std::not_equal_to()) ==
         1;
}

// Readers pass over a box that they do not know, and so over one whose type was damaged.
template <class Visit>
void for_each_sound_child(const Box& parent, std::string_view vital_type, Visit visit) {
  parent.for_each_child([&](const Box& box) {
    require(box.has_printable_type() && box.end <= parent.end, "a box in it is broken");
    require(!differs_by_one_letter(box.type, vital_type), "a box in it is misnamed");
    visit(box);
  });
}

class FragmentReader {
 public:
  FragmentReader(const Source& source, uint32_t track_id, size_t max_samples, const StopFlag& stop,
                 Track& track)
      : source_(source),
        track_id_(track_id),
        max_samples_(max_samples),
        stop_(stop),
        track_(track) {}

  void read(const Box& movie, const Box& extends) {
    int64_t position = extends.start;
    try {
      read_defaults(extends);
      position = movie.end;
      while (std::optional<Box> box = whole_box_at(position)) {
        stop_.check();
        read_box(*box);
        position = box->end;
      }
      check_overlap();
      if (is_finished_) return;
      require(!has_fragment_after(position), "it does not start with a box");
    } catch (const Malformed& error) {
      throw VideoError(message("the fragment at byte ", position, " is damaged (", error.reason,
                               "), so its frames cannot be numbered"));
    }
    track_.is_cut_short = position < std::max(source_.size(), stated_end_);
  }

 private:
  std::optional<Box> whole_box_at(int64_t position) const {
    try {
      std::optional<Box> box = Box::whole(source_).child_at(position);
      if (box && box->has_printable_type() && box->end <= source_.size()) return box;
    } catch (const Malformed&) {
      // The caller tells damage from a ragged end.
    }
    return std::nullopt;
  }

  // Whether the bytes that could not be read as a box are a hole, rather than the file's end.
  bool has_fragment_after(int64_t position) const {
    // The mfro box, of 16 bytes, closes a finished file.
    if (source_.read(source_.size() - 12, 4) == "mfro") return true;
    std::string header = source_.read(position, 8);
    bool is_zeroed = starts_with_zeros(header);
    bool is_cut_fragment = header.find("mdat") == 4 || header.find("moof") == 4;
    // A last moof that is cut short has its own mfhd, 8 bytes in.
    for (int64_t start = position + 9; start < source_.size(); start += kSearchBytes) {
      stop_.check();
      std::string bytes = source_.read(start, kSearchBytes + kMfhd.size());
      if (bytes.find(kMfhd) != bytes.npos) return true;
      if (!is_cut_fragment && bytes.find("mdat") != bytes.npos) return true;
      if (is_zeroed && bytes.find_first_not_of('\0') != bytes.npos) return true;
    }
    return false;
  }

  void read_box(const Box& box) {
    if (box.type == "moof") {
      read_fragment(box);
    } else if (box.type == "sidx") {
      read_segment_index(box);
    } else if (box.type != "mdat") {
      require(source_.read(box.body, kMfhd.size()) != kMfhd, "its moof box is misnamed");
      require(box.type != "mfhd" && box.type != "traf" && box.type != "tfhd",
              "the box before it has swallowed its start");
    }
    is_finished_ = box.type == "mfra";
  }

  void read_defaults(const Box& extends) {
    extends.for_each_child([&](const Box& box) {
      if (box.type != "trex") return;
      Fields trex(box);
      uint32_t track_id = trex.u32();
      known_tracks_.insert(track_id);
      if (track_id != track_id_) return;
      trex.skip(4);  // default_sample_description_index
      defaults_ = {.duration = trex.u32(), .size = trex.u32(), .flags = trex.u32()};
    });
  }

  // It tells where the next fragments start, and how far the file should reach.
  void read_segment_index(const Box& box) {
    Fields sidx(box);
    sidx.skip(8);                              // reference_ID, timescale
    sidx.signed_time();                        // earliest_presentation_time
    int64_t position = box.end + sidx.time();  // first_offset
    sidx.skip(2);                              // reserved
    std::vector<ByteRange> moofs(sidx.u16());  // reference_count
    for (ByteRange& moof : moofs) {
      int64_t referenced_size = sidx.u32() & INT32_MAX;  // After the bit of reference_type.
      sidx.skip(8);  // subsegment_duration, starts_with_SAP, SAP_type, SAP_delta_time
      moof = {position, position + std::min(referenced_size, kUsualMoofBytes)};
      position += referenced_size;
    }
    stated_end_ = std::max(stated_end_, position);
    if (moofs.size() > 1) prefetch_ = source_.prefetch(std::move(moofs));
  }

  void read_fragment(const Box& moof) {
    require(moof.end - moof.body <= Fields::kMaxBytes, "it is too large");
    std::string bytes = source_.read(moof.body, moof.end - moof.body);
    require(bytes.compare(0, kMfhd.size(), kMfhd) == 0, "it does not start with an mfhd box");
    require(known_tracks_.count(track_id_), "the video's track has no trex box");
    MemorySource contents("", bytes);
    bool is_first = true;
    for_each_sound_child(Box::whole(contents), "traf", [&](const Box& box) {
      if (box.type == "traf") read_track_fragment(box, moof.start, std::exchange(is_first, false));
    });
  }

  void read_track_fragment(const Box& traf, int64_t moof_start, bool is_first) {
    Fields tfhd(traf.child("tfhd"));
    uint32_t track_id = tfhd.u32();
    if (track_id != track_id_) {
      return require(known_tracks_.count(track_id), "it names a track that the file lacks");
    }
    if (!is_first && !tfhd.has(kBaseDataOffsetPresent | kDefaultBaseIsMoof)) {
      track_.unusual = "its fragments' positions depend on other tracks";
    }
    int64_t base_data_offset = tfhd.has(kBaseDataOffsetPresent) ? tfhd.u64() : moof_start;
    if (tfhd.has(kSampleDescriptionIndexPresent)) tfhd.skip(4);
    SampleDefaults defaults = {
        .duration = tfhd.u32_if(kDefaultSampleDurationPresent, defaults_.duration),
        .size = tfhd.u32_if(kDefaultSampleSizePresent, defaults_.size),
        .flags = tfhd.u32_if(kDefaultSampleFlagsPresent, defaults_.flags)};
    int64_t position = base_data_offset;
    for_each_sound_child(traf, "trun", [&](const Box& box) {
      if (box.type == "tfdt") read_decode_time(Fields(box));
      if (box.type == "trun") read_run(Fields(box), defaults, base_data_offset, position);
    });
    if (!track_.unusual) stated_end_ = std::max(stated_end_, position);
  }

  void read_decode_time(Fields tfdt) {
    int64_t base_media_decode_time = tfdt.signed_time();
    if (base_media_decode_time < 0 || base_media_decode_time > INT64_MAX / 2) {
      track_.unusual = "a fragment's time is out of range";
      track_.fragments_overlap = true;
      return;
    }
    track_.fragments_overlap |= track_.sample_count > 0 &&
                                (track_.last_dts < 0 || base_media_decode_time <= track_.last_dts);
    if (base_media_decode_time <= last_dts_) {
      track_.unusual = "its fragments overlap";
      track_.fragments_overlap = true;
      longest_overlap_ = std::max(longest_overlap_, last_dts_ - base_media_decode_time);
    }
    next_dts_ = base_media_decode_time;
  }

  // If the samples just fill the track's time, none was sent twice, and a time is simply wrong.
  void check_overlap() const {
    const std::vector<FragmentSample>& samples = track_.fragment_samples;
    if (longest_overlap_ == 0 || samples.size() < 4) return;
    size_t middle = samples.size() / 2;
    double step = samples[middle + 1].dts - samples[middle].dts;
    double spare = samples.back().dts - samples[0].dts - step * (samples.size() - 1);
    if (spare == 0 || (2 * std::abs(spare) < longest_overlap_ && longest_overlap_ > 2 * step)) {
      refuse_table("a fragment's times are out of line with the rest");
    }
  }

  void read_run(Fields trun, const SampleDefaults& defaults, int64_t base_data_offset,
                int64_t& position) {
    std::vector<FragmentSample>& samples = track_.fragment_samples;
    uint32_t sample_count = trun.u32();
    require(sample_count <= max_samples_ - samples.size(), "it has too many samples");
    if (trun.has(kDataOffsetPresent)) position = base_data_offset + trun.i32();
    uint32_t first_sample_flags = trun.u32_if(kFirstSampleFlagsPresent, defaults.flags);
    for (uint32_t i = 0; i < sample_count; ++i) {
      uint32_t duration = trun.u32_if(kSampleDurationPresent, defaults.duration);
      uint32_t size = trun.u32_if(kSampleSizePresent, defaults.size);
      uint32_t flags =
          trun.u32_if(kSampleFlagsPresent, i == 0 ? first_sample_flags : defaults.flags);
      int32_t composition_offset = trun.u32_if(kSampleCompositionTimeOffsetsPresent, 0);
      require(size > 0, "a sample's size is 0");
      samples.push_back({.position = position,
                         .dts = next_dts_,
                         .composition_offset = composition_offset,
                         .size = size,
                         .is_sync = !(flags & kSampleIsNonSyncSample)});
      position += size;
      last_dts_ = std::exchange(next_dts_, next_dts_ + duration);
    }
    require(trun.bytes_left() == 0, "a trun box has more samples than it counts");
  }

  const Source& source_;
  uint32_t track_id_;
  size_t max_samples_;
  const StopFlag& stop_;
  Track& track_;
  SampleDefaults defaults_;
  std::set<uint32_t> known_tracks_;
  Prefetch prefetch_;
  int64_t next_dts_ = 0, last_dts_ = -1, longest_overlap_ = 0;
  int64_t stated_end_ = 0;
  bool is_finished_ = false;
};

}  // namespace

void read_fragments(const Box& movie, const Box& extends, uint32_t track_id, size_t max_samples,
                    const StopFlag& stop, Track& track) {
  FragmentReader(*movie.source, track_id, max_samples, stop, track).read(movie, extends);
}

}  // namespace lvb::mp4
