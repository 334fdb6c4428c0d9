// The eight reference slots of VP9 and AV1.
#pragma once

#include <array>
#include <cstdint>

#include "bitstream/parser.h"

namespace lvb {

class ReferenceSlots {
 public:
  static constexpr uint32_t kAll = 255;

  ReferenceSlots() { pictures_.fill(kMissingPicture); }

  int operator[](uint32_t slot) const { return pictures_[slot]; }

  void refresh(uint32_t mask, int picture) {
    for (size_t slot = 0; slot < pictures_.size(); ++slot) {
      if (mask >> slot & 1) pictures_[slot] = picture;
    }
  }

  void need_all(Picture& picture) const {
    for (int held : pictures_) {
      if (held != kMissingPicture) picture.needs.push_back(held);
    }
  }

 private:
  std::array<int, 8> pictures_;
};

}  // namespace lvb
