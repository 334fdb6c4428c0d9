// Reads picture headers, and never picture data, to learn where decoding can start, in what
// order pictures are shown, and which earlier pictures each one needs.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace lvb {

// Parameter sets, framed like the stream's packets, that a decoder needs before an entry point.
using Headers = std::shared_ptr<const std::string>;

enum class EntryKind : uint8_t {
  none,
  closed,  // Nothing after it refers to anything before it.
  open,    // Exact for pictures shown after it; those shown before it may look further back.
};

// In `Picture::needs`, a reference that the stream does not hold.
constexpr int kMissingPicture = -1;

constexpr const char* kCutShort = "it is cut short";
constexpr const char* kHole = "zeros interrupt its data";

// One coded picture. Pictures are numbered from 0 in the order that a Parser meets them.
struct Picture {
  int packet = 0;
  uint32_t offset = 0, size = 0;  // Its bytes within the packet.
  std::vector<int> needs;
  EntryKind entry = EntryKind::none;
  Headers headers;   // Set on entry points.
  size_t setup = 0;  // Likewise: equal where a decoder is set up in the same way.
  bool shown = true;
  bool is_reference = true;      // False only where VP9 or AV1 says that it refreshes no slot.
  bool is_empty = false;         // It stands for a sound packet that holds no picture at all.
  const char* damage = nullptr;  // What is wrong with it, if anything.
  bool second_field = false;     // Completes the picture before it.
  bool changes_headers = false;  // Later pictures may need its parameter sets.
  std::optional<int> repeats;    // It codes nothing, and shows this earlier picture.

  // Rises with display order.
  int64_t order = 0;
  // If the header carries a wrapping count, `order` modulo this is right even where the parser was
  // not given the pictures before it. Otherwise zero.
  int order_modulus = 0;
  // An open entry point that does not follow from the pictures before it.
  bool follows_splice = false;
  // Its place in display order was taken, or had passed, as where two streams were joined between
  // their entry points.
  bool repeats_order = false;
  // HEVC sends only the low bits of `order`, and infers the rest from the last decoded anchor,
  // which must be nearer than `order_reach`. Zero means that no anchor is involved.
  int order_reach = 0;
  bool anchors_order = false;
};

struct PictureFormat {
  int width = 0, height = 0, bit_depth = 8;
  bool is_420 = true;
  int crop_top = 0;  // In luma rows. Only H.264 sets it.
};

class Parser {
 public:
  virtual ~Parser() = default;

  // Takes parameter sets as a container stores them.
  void configure(std::string_view extradata);
  // Takes the `headers` of the entry point at which parsing will start.
  void resume(const Headers& headers);

  // Appends at least one picture. Bad data gives a damaged picture and never an exception.
  // `bytes` may be just the start of a packet, which is enough to recognise an entry point.
  void parse(int packet, std::string_view bytes, std::vector<Picture>& pictures);

  const Headers& headers();

  // As of the last entry point, where the headers settle it.
  const std::optional<PictureFormat>& format() const { return format_; }
  // True once headers alone cannot tell which frames FFmpeg shows.
  bool irregular() const { return irregular_; }

 protected:
  virtual std::string_view setup_bytes() { return *headers(); }
  virtual void read_extradata(std::string_view) {}
  // Adds at least one picture, or throws Malformed.
  virtual void read_packet(std::string_view bytes) = 0;

  // Starts the packet's next picture, which covers the rest of the packet until another starts.
  Picture& add_picture(size_t offset = 0);
  // What throwing Malformed does, without its cost.
  void mark_damaged(const char* reason);
  // For a picture that does not follow from those before it, as after a loss or a join. Later ones
  // may find all their references, and yet belong to another stream.
  void mark_break(Picture& picture);
  // For a sound packet with only parameter sets, SEI, filler or the like.
  void mark_empty();
  int current_number() const { return next_number_ - 1; }
  // Sets the picture's order from a count that restarts at closed entry points. The picture's
  // `entry` must be set, and so must `follows_splice` if its references show that.
  void set_order(Picture& picture, int64_t count, bool restarts);
  // Sets `repeats_order`, for a codec that gives each shown picture a count of its own.
  // `may_lead` is false if its header rules out that it leads up to an open entry point.
  void claim_order(Picture& picture, bool may_lead);
  // Headers are joined in key order. Returns whether this one is news.
  bool store_header(int key, std::string framed);
  void forget_header(int key);

  std::optional<PictureFormat> format_;
  bool irregular_ = false;
  bool names_references_ = false;  // So a picture's own header shows whether any is missing.
  // A picture that was unreadable, or a break, counts as a reference of all that follow.
  std::optional<int> last_fault_;

 private:
  // The orders between which the leading pictures of an open entry point are shown.
  struct Lead {
    int64_t after, before;
    bool is_spliced;
  };

  std::vector<Picture> current_;
  size_t packet_size_ = 0;
  bool ended_in_zeros_ = false;
  int next_number_ = 0;
  int64_t order_base_ = 0;
  std::optional<int64_t> highest_order_;
  std::optional<Lead> lead_;
  std::vector<int64_t> claimed_orders_;  // The highest few, ascending.
  std::map<int, std::string> stored_headers_;
  Headers joined_headers_;
};

}  // namespace lvb
