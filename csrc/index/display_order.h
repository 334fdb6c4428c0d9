// The order in which pictures are shown, from their headers and their container's times.
//
// Times can be missing, repeated, squeezed or in decode order, so headers overrule them. But
// headers say nothing about pictures on either side of a splice or a loss, and there the times
// decide.
#pragma once

#include "index/index.h"

namespace lvb {

class DisplayOrder {
 public:
  // Takes the shown pictures in decode order. Either time may be av::kNoTimestamp.
  void add(const Picture& picture, int64_t pts, int64_t dts);
  // Their packets, in display order.
  std::vector<int32_t> finish();

 private:
  static constexpr int kNoChain = -1;

  struct Shown {
    int64_t order, pts;
    int32_t packet;
    int chain;  // Pictures share a chain if nothing came between them, so that `order` compares.
  };

  bool times_follow_headers() const;
  void end_span();

  std::vector<int32_t> display_;
  std::vector<Shown> span_;  // Each picture in it is shown after all those of earlier spans.
  std::optional<Shown> open_entry_;  // Until its leading pictures have passed.
  int chain_ = 0;
  int64_t highest_order_ = INT64_MIN;
  bool has_times_ = true;
  int64_t last_dts_ = av::kNoTimestamp;
};

// The first packet at which consecutive pictures show that the index's ranks are wrong: one that
// has a rank but shows nothing, or one that is out of order.
std::optional<int> find_disagreement(const Index& index, const std::vector<Picture>& pictures);

}  // namespace lvb
