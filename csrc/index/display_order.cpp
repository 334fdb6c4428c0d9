#include "index/display_order.h"

#include <algorithm>
#include <utility>

namespace lvb {
namespace {

template <class Item>
void sort_by(std::vector<Item>& items, int64_t Item::* key) {
  auto less = [key](const Item& a, const Item& b) { return a.*key < b.*key; };
  if (std::is_sorted(items.begin(), items.end(), less)) return;
  std::stable_sort(items.begin(), items.end(), less);
}

}  // namespace

void DisplayOrder::add(const Picture& picture, int64_t pts, int64_t dts) {
  bool clock_restarts = dts != av::kNoTimestamp && dts < std::exchange(last_dts_, dts);
  if (picture.entry == EntryKind::closed || (picture.entry == EntryKind::open && clock_restarts)) {
    end_span();
  } else if (clock_restarts) {
    has_times_ = false;
  }
  has_times_ &= pts != av::kNoTimestamp;
  bool sound = !picture.damage && !picture.repeats_order &&
               std::count(picture.needs.begin(), picture.needs.end(), kMissingPicture) == 0;
  if (!sound || picture.follows_splice) ++chain_;
  int64_t order = picture.repeats_order ? std::max(picture.order, highest_order_) : picture.order;
  // A picture with no readable header stays beside the one before it.
  if (picture.damage && !span_.empty()) order = span_.back().order;
  highest_order_ = std::max(highest_order_, order);
  span_.push_back(
      {.order = order, .pts = pts, .packet = picture.packet, .chain = sound ? chain_ : kNoChain});
  // A picture that leads up to an entry point stays before it, or it would be decoded from there.
  Shown& shown = span_.back();
  if (picture.entry == EntryKind::open) {
    open_entry_ = shown;
  } else if (!open_entry_ || shown.order >= open_entry_->order) {
    open_entry_.reset();
  } else if (!sound || shown.chain != open_entry_->chain) {
    shown.pts = std::min(shown.pts, open_entry_->pts);
  }
}

std::vector<int32_t> DisplayOrder::finish() {
  end_span();
  return std::move(display_);
}

bool DisplayOrder::times_follow_headers() const {
  std::vector<int64_t> latest(chain_ + 1, av::kNoTimestamp);
  return std::all_of(span_.begin(), span_.end(), [&](const Shown& shown) {
    return shown.chain == kNoChain || std::exchange(latest[shown.chain], shown.pts) <= shown.pts;
  });
}

void DisplayOrder::end_span() {
  sort_by(span_, &Shown::order);
  if (chain_ > 0 && has_times_ && times_follow_headers()) sort_by(span_, &Shown::pts);
  for (const Shown& shown : span_) display_.push_back(shown.packet);
  span_.clear();
  open_entry_.reset();
  chain_ = 0;
  highest_order_ = INT64_MIN;
  has_times_ = true;
}

std::optional<int> find_disagreement(const Index& index, const std::vector<Picture>& pictures) {
  DisplayOrder order;
  bool follows_damage = false;
  int last_shown = -1;
  for (size_t i = 0; i < pictures.size(); ++i) {
    const Picture& picture = pictures[i];
    const Packet& packet = index.packets[picture.packet];
    follows_damage |= picture.damage != nullptr;
    if (picture.is_empty && packet.rank >= 0) return picture.packet;
    if (packet.rank < 0) continue;
    // Only after a closed entry point are the pictures that are shown before it sure to be there.
    bool is_leading = precedes_entry(packet, index.packets[pictures[0].packet]);
    if (is_leading && pictures[0].entry != EntryKind::closed) continue;
    if (picture.shown && picture.packet != last_shown) {
      order.add(picture, packet.rank, av::kNoTimestamp);
      last_shown = picture.packet;
    }
    bool ends_packet = i + 1 == pictures.size() || pictures[i + 1].packet != picture.packet;
    // A damaged packet keeps its frame's number, and so do those that it hides.
    if (ends_packet && last_shown != picture.packet && !follows_damage) return picture.packet;
  }
  std::vector<int32_t> display = order.finish();
  auto misplaced = std::is_sorted_until(display.begin(), display.end(), [&](int a, int b) {
    return index.packets[a].rank < index.packets[b].rank;
  });
  return misplaced == display.end() ? std::nullopt : std::optional(*misplaced);
}

}  // namespace lvb
