// A sample table takes each sample for one frame, shown at its time. Reading every header to prove
// that would take as long as a scan. So only a small stream is read in full. Of a larger one, this
// reads the keyframes, and then the places that table_suspects.h points to.
#include <algorithm>
#include <utility>

#include "index/display_order.h"
#include "index/table_suspects.h"

namespace lvb {
namespace {

// Enough for the first slice's header: a keyframe's may follow parameter sets and a long SEI.
constexpr size_t kKeyHeadBytes = 1024, kOtherHeadBytes = 128;
constexpr size_t kSmallStreamBytes = 1 << 20;

struct Budget {
  size_t small_stream_packets, keyframes;
  SuspectLimits suspects;
};
constexpr Budget kLocalBudget = {
    .small_stream_packets = 256,
    .keyframes = SIZE_MAX,
    .suspects = {
        .spots = 8, .small_samples = 8, .crowded_times = 8, .long_groups = 2, .miscounts = 16}};
constexpr Budget kRemoteBudget = {
    .small_stream_packets = 1024,
    .keyframes = 6,
    .suspects = {
        .spots = 3, .small_samples = 3, .crowded_times = 2, .long_groups = 2, .miscounts = 2}};

class TableCheck {
 public:
  TableCheck(Index& index, Draft& draft, const StopFlag& stop)
      : index_(index),
        draft_(draft),
        stop_(stop),
        source_(*index.source),
        packet_count_(static_cast<int>(index.packets.size())),
        budget_(source_.is_remote() ? kRemoteBudget : kLocalBudget) {
    for (int packet = 0; packet < packet_count_; ++packet) {
      if (packet == 0 || index.flagged_key[packet]) keyframes_.push_back(packet);
    }
  }

  void run() {
    if (index_.intra_only) return read_keyframes(keyframes_, 0);
    if (is_small()) {
      Prefetch all = prefetch({{0, packet_count_}});
      read_keyframes(keyframes_);
      return compare({0, packet_count_});
    }
    Prefetch ends = prefetch_ends_of_groups();
    find_entries();
    std::vector<Window> windows = find_suspects(index_, draft_, count_groups(), budget_.suspects);
    Prefetch held = prefetch(windows);
    for (const Window& window : windows) compare(window);
  }

 private:
  bool is_small() const {
    if (index_.packets.size() > budget_.small_stream_packets) return false;
    size_t bytes = 0;
    for (const Packet& packet : index_.packets) bytes += packet.size;
    return bytes <= kSmallStreamBytes;
  }

  // count_groups will need those of the first and the last group. Asking now saves a round trip.
  Prefetch prefetch_ends_of_groups() const {
    if (!source_.is_remote() || keyframes_.size() < 2) return {};
    int end_of_first = std::max(index_.packets[keyframes_[1]].rank - 1, 0);
    return source_.prefetch({range_of(draft_.display[end_of_first], kOtherHeadBytes),
                             range_of(draft_.display.back(), kOtherHeadBytes)});
  }

  // A keyframe flag only nominates a packet: its own header decides. Reading each one also finds
  // parameter sets that arrive midway, and that later keyframes rely on. Where that is too costly,
  // a few stand for all, provided that they are alike.
  void find_entries() {
    std::vector<int> chosen = spread(keyframes_, budget_.keyframes);
    // Two in a row, so that one whole group is counted.
    if (chosen.size() < keyframes_.size() && chosen[1] != keyframes_[1]) {
      chosen.insert(chosen.begin() + 1, keyframes_[1]);
    }
    read_keyframes(chosen);
    if (chosen.size() == keyframes_.size()) return;
    Headers headers = index_.entries[0].headers;
    bool alike = draft_.first_true_entry == 0 && index_.entries.size() == chosen.size() &&
                 std::all_of(index_.entries.begin(), index_.entries.end(),
                             [&](const Entry& entry) { return *entry.headers == *headers; });
    if (!alike) return read_keyframes(keyframes_);
    index_.entries.clear();
    for (int packet : keyframes_) index_.entries.push_back({.packet = packet, .headers = headers});
    index_.entries_are_claims = true;
  }

  void read_keyframes(const std::vector<int>& chosen, size_t head_bytes = kKeyHeadBytes) {
    std::vector<ByteRange> heads;
    for (int packet : chosen) heads.push_back(range_of(packet, head_bytes));
    Prefetch held = head_bytes > 0 ? source_.prefetch(std::move(heads)) : nullptr;
    index_.entries.clear();
    keys_.clear();
    draft_.first_true_entry = -1;
    std::unique_ptr<Parser> parser = index_.make_parser();
    for (int packet : chosen) {
      const Picture& key = parse_until(*parser, packet, head_bytes, [](const Picture& picture) {
        return picture.entry != EntryKind::none;
      });
      note_entry(index_, draft_, key, *parser);
      if (key.entry != EntryKind::none && key.order_modulus > 0) keys_.push_back(count_of(key));
    }
    require(draft_.first_true_entry == 0 || (draft_.starts_damaged && draft_.first_true_entry > 0),
            "it does not start at an entry point");
  }

  // Pairs each key with a count from the end of its group. The next key serves, unless it restarts
  // the count: then the picture shown before it has to be read.
  std::vector<CountedGroup> count_groups() {
    std::vector<CountedGroup> groups;
    std::vector<std::pair<Count, int>> unread;
    std::vector<ByteRange> heads;
    for (size_t i = 0; i < keys_.size(); ++i) {
      const Entry* next = &entry_before(index_, keys_[i].packet) + 1;
      bool is_last = next == index_.entries.data() + index_.entries.size();
      if (!is_last && (i + 1 == keys_.size() || keys_[i + 1].packet != next->packet)) continue;
      if (!is_last && !keys_[i + 1].restarts) {
        groups.push_back({.first = keys_[i], .last = keys_[i + 1]});
      } else if (int end = is_last ? packet_count_ : index_.packets[next->packet].rank; end > 0) {
        unread.emplace_back(keys_[i], draft_.display[end - 1]);
        heads.push_back(range_of(unread.back().second, kOtherHeadBytes));
      }
    }
    Prefetch held = source_.prefetch(std::move(heads));
    std::unique_ptr<Parser> parser = index_.make_parser();
    Headers resumed;
    for (const auto& [key, packet] : unread) {
      const Headers& headers = entry_before(index_, key.packet).headers;
      if (std::exchange(resumed, headers) != headers) parser->resume(headers);
      const Picture& last =
          parse_until(*parser, packet, kOtherHeadBytes,
                      [](const Picture& picture) { return picture.order_modulus > 0; });
      if (last.order_modulus > 0 || !last.damage) {
        groups.push_back({.first = key, .last = count_of(last)});
      }
    }
    return groups;
  }

  static Count count_of(const Picture& picture) {
    return {.packet = picture.packet,
            .order = picture.order,
            .modulus = picture.order_modulus,
            .restarts = picture.entry == EntryKind::closed};
  }

  // Parses the start of a packet, and all of it if that was not enough. The result is valid until
  // the next call.
  template <class Enough>
  const Picture& parse_until(Parser& parser, int packet, size_t head_bytes, Enough enough) {
    stop_.check();
    for (size_t bytes : {head_bytes, kMaxPacketBytes}) {
      pictures_.clear();
      parser.parse(packet, read(packet, bytes), pictures_);
      if (enough(pictures_[0])) break;
    }
    return pictures_[0];
  }

  void compare(const Window& window) {
    std::unique_ptr<Parser> parser = index_.make_parser();
    parser->resume(entry_before(index_, window.first).headers);
    pictures_.clear();
    for (int packet = window.first; packet < window.end; ++packet) {
      stop_.check();
      parser->parse(packet, read(packet), pictures_);
    }
    require(!parser->irregular(), "a sample holds several frames");
    require(!find_disagreement(index_, pictures_), "its table disagrees with its stream");
  }

  // A file's own read-ahead serves consecutive packets.
  Prefetch prefetch(const std::vector<Window>& windows) const {
    if (!source_.is_remote()) return {};
    std::vector<ByteRange> ranges;
    for (auto [first, end] : windows) {
      for (int packet = first; packet < end; ++packet) ranges.push_back(range_of(packet));
    }
    return source_.prefetch(std::move(ranges));
  }

  ByteRange range_of(int number, size_t at_most = kMaxPacketBytes) const {
    const Packet& packet = index_.packets[number];
    int64_t start =
        packet.position < 0 ? source_.size() : std::min(packet.position, source_.size());
    int64_t size = std::min<size_t>(packet.size, at_most);
    return {start, std::min(start + size, source_.size())};
  }

  std::string_view read(int packet, size_t at_most = kMaxPacketBytes) {
    ByteRange range = range_of(packet, at_most);
    if (static_cast<int64_t>(buffer_.size()) < range.length()) buffer_.resize(range.length());
    return {buffer_.data(), source_.read(range.start, buffer_.data(), range.length())};
  }

  Index& index_;
  Draft& draft_;
  const StopFlag& stop_;
  const Source& source_;
  int packet_count_;
  Budget budget_;
  std::vector<int> keyframes_;
  std::vector<Count> keys_;  // Of the entry points that were read, if they have counts.
  std::vector<Picture> pictures_;
  std::string buffer_;
};

}  // namespace

void check_table(Index& index, Draft& draft, const StopFlag& stop) {
  TableCheck(index, draft, stop).run();
}

}  // namespace lvb
