#include "bitstream/parser.h"

#include <algorithm>
#include <iterator>

#include "bitstream/bits.h"

namespace lvb {
namespace {

// Further than any codec's count can move between two restarts.
constexpr int64_t kOrderStride = int64_t{1} << 33;
// How many pictures H.264 and HEVC allow to be decoded before a picture, and shown after it.
constexpr int kMostReorderedPictures = 16;

}  // namespace

void Parser::configure(std::string_view extradata) {
  try {
    if (!extradata.empty()) read_extradata(extradata);
  } catch (const Malformed&) {
    // The packets may still bring their own parameter sets.
  }
}

void Parser::resume(const Headers& headers) {
  std::vector<Picture> ignored;
  parse(0, *headers, ignored);
  next_number_ = 0;
  irregular_ = false;
  last_fault_.reset();
}

void Parser::parse(int packet, std::string_view bytes, std::vector<Picture>& pictures) {
  current_.clear();
  packet_size_ = bytes.size();
  try {
    read_packet(bytes);
  } catch (const Malformed& error) {
    mark_damaged(error.reason);
  }
  // Zeros that end a packet may be padding, but not if they run on into the next one.
  if (ended_in_zeros_ && starts_with_zeros(bytes) && current_[0].damage && !pictures.empty()) {
    pictures.back().damage = kHole;
  }
  ended_in_zeros_ = ends_with_zeros(bytes);
  // Damage may have taken the packet's shown picture, whose place is to be kept.
  if (Picture& last = current_.back(); last.damage && !last.second_field) {
    last.shown |= std::none_of(current_.begin(), current_.end(),
                               [](const Picture& picture) { return picture.shown; });
  }
  for (Picture& picture : current_) {
    picture.packet = packet;
    if (picture.offset > 0) picture.entry = EntryKind::none;
    if (picture.entry == EntryKind::none) continue;
    picture.headers = headers();
    picture.setup = std::hash<std::string_view>()(setup_bytes());
  }
  std::move(current_.begin(), current_.end(), std::back_inserter(pictures));
}

const Headers& Parser::headers() {
  if (!joined_headers_) {
    std::string joined;
    for (const auto& [key, framed] : stored_headers_) joined += framed;
    joined_headers_ = std::make_shared<const std::string>(std::move(joined));
  }
  return joined_headers_;
}

Picture& Parser::add_picture(size_t offset) {
  if (!current_.empty()) {
    current_.back().size = static_cast<uint32_t>(offset - current_.back().offset);
  }
  ++next_number_;
  Picture& picture = current_.emplace_back();
  picture.offset = static_cast<uint32_t>(offset);
  picture.size = static_cast<uint32_t>(packet_size_ - offset);
  picture.order = current_number();
  picture.needs.reserve(8);
  return picture;
}

void Parser::mark_damaged(const char* reason) {
  if (current_.empty()) add_picture();
  current_.back().damage = reason;
  last_fault_ = current_number();
}

void Parser::mark_break(Picture& picture) {
  picture.needs.push_back(kMissingPicture);
  last_fault_ = current_number();
}

void Parser::mark_empty() {
  if (current_.empty()) add_picture();
  current_.back().is_empty = true;
  current_.back().shown = false;
}

void Parser::set_order(Picture& picture, int64_t count, bool restarts) {
  require(count > INT32_MIN && count < INT32_MAX, "the picture order count is out of range");
  // Where two streams were joined at an open entry point, the count may go back unannounced.
  picture.follows_splice = picture.entry == EntryKind::open && !restarts && highest_order_ &&
                           (picture.follows_splice || order_base_ + count <= *highest_order_);
  if (restarts || picture.follows_splice) order_base_ += kOrderStride;
  picture.order = order_base_ + count;

  if (picture.entry != EntryKind::none) {
    bool is_open = picture.entry == EntryKind::open && !restarts && highest_order_;
    lead_ = is_open ? std::optional(Lead{.after = *highest_order_,
                                         .before = picture.order,
                                         .is_spliced = picture.follows_splice})
                    : std::nullopt;
  } else if (lead_ && picture.order < lead_->before) {
    // If the count went forward instead, the leading pictures may not fit in the step that it took.
    lead_->is_spliced |= !names_references_ && picture.order <= lead_->after;
    // They would be predicted from the other stream's pictures.
    if (lead_->is_spliced) picture.needs.push_back(kMissingPicture);
  } else if (!picture.second_field) {
    lead_.reset();
  }
  highest_order_ = std::max(highest_order_.value_or(picture.order), picture.order);
}

void Parser::claim_order(Picture& picture, bool may_lead) {
  // set_order has already judged the pictures that lead up to an open entry point.
  if (!picture.shown || (may_lead && lead_ && picture.order < lead_->before)) return;
  auto place = claimed_orders_.end();
  while (place != claimed_orders_.begin() && *std::prev(place) >= picture.order) --place;
  picture.repeats_order = claimed_orders_.end() - place > kMostReorderedPictures ||
                          (place != claimed_orders_.end() && *place == picture.order);
  if (picture.repeats_order) return;
  claimed_orders_.insert(place, picture.order);
  if (claimed_orders_.size() > kMostReorderedPictures + 1) {
    claimed_orders_.erase(claimed_orders_.begin());
  }
}

bool Parser::store_header(int key, std::string framed) {
  std::string& stored = stored_headers_[key];
  if (stored == framed) return false;
  stored = std::move(framed);
  joined_headers_.reset();
  return true;
}

void Parser::forget_header(int key) {
  if (stored_headers_.erase(key)) joined_headers_.reset();
}

}  // namespace lvb
